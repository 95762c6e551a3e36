import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Survives an OutOfMemoryError of each kind that its arguments name. */
public class Exhaust {
    static final Error SPARE = new OutOfMemoryError("never thrown");

    static void exhaust(String what) throws Exception {
        List<Object> kept = new ArrayList<>();
        var field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        field.setAccessible(true);
        switch (what) {
        case "thread" -> new Thread(null, () -> {}, "huge", 1L << 60).start();
        case "buffer" -> ByteBuffer.allocateDirect(8 << 20);
        case "native" -> ((sun.misc.Unsafe) field.get(null)).allocateMemory(1L << 60);
        case "array" -> "ab".repeat(Integer.MAX_VALUE);
        case "classes" -> {
            URL[] path = {Exhaust.class.getProtectionDomain().getCodeSource().getLocation()};
            while (true) kept.add(new URLClassLoader(path, null).loadClass("Exhaust"));
        }
        case "heap" -> {
            while (true) kept.add(new byte[100_000]);
        }
        }
    }

    public static void main(String[] args) throws Exception {
        for (String what : args) {
            try {
                exhaust(what);
            } catch (OutOfMemoryError survived) {
                System.gc();
                System.out.println("survived ".concat(what));
            }
        }
    }
}
