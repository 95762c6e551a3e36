import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Takes memory outside the Java heap in the way that its argument names, until its input ends. */
public class OffHeap {
    static final List<Object> kept = new ArrayList<>();

    static Object unsafeBlock() throws Exception {
        var field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return ((sun.misc.Unsafe) field.get(null)).allocateMemory(1 << 18); // line: unsafe
    }

    static Object plugin() throws Exception {
        URL[] path = {OffHeap.class.getProtectionDomain().getCodeSource().getLocation()};
        var loader = new URLClassLoader(path, null); // line: loader
        return loader.loadClass("OffHeap");
    }

    static native int measure(String text);

    static Object make(String what) throws Exception {
        return switch (what) {
            case "buffer" -> ByteBuffer.allocateDirect(1 << 17); // line: buffer
            case "deflater" -> new Deflater(); // line: deflater
            case "unsafe" -> unsafeBlock();
            case "string" -> measure("x".repeat(1 << 16));
            default -> plugin();
        };
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 2) System.load(args[2]);
        for (int round = 1; System.in.available() == 0; round++) {
            Object made = make(args[0]);
            if (args[1].equals("keep")) kept.add(made);
            if (args[0].equals("loader") && round % 40 == 0) System.gc();
            if (round == 300) System.out.println("many");
            Thread.sleep(10);
        }
    }
}
