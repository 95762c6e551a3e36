import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Timer;
import java.util.zip.Deflater;

/** Takes memory outside the Java heap in the way that its argument names, until its input ends. */
public class OffHeap {
    static final List<Object> kept = new ArrayList<>();
    static final Object[] recent = new Object[30];
    static byte[] garbage;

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

    static Object mapped() throws Exception {
        Path path = Path.of("mapped.bin");
        if (!Files.exists(path)) Files.write(path, new byte[1 << 16]);
        try (var file = FileChannel.open(path)) {
            return file.map(FileChannel.MapMode.READ_ONLY, 0, 1 << 16).load(); // line: mapped
        }
    }

    static Object timer() {
        return new Timer(true); // line: timer
    }

    static Object listing() throws Exception {
        return Files.list(Path.of(".")); // line: listing
    }

    static native int measure(String text);

    static Object make(String what) throws Exception {
        return switch (what) {
            case "buffer" -> ByteBuffer.allocateDirect(1 << 17); // line: buffer
            case "deflater" -> new Deflater(); // line: deflater
            case "mapped" -> mapped();
            case "pair" -> List.of(timer(), listing());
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
            if (args[1].equals("linger")) recent[round % recent.length] = made;
            if (args[1].equals("linger")) garbage = new byte[1 << 16];
            if (args[0].equals("loader") && round % 40 == 0) System.gc();
            if (args[0].equals("mapped") && !kept.isEmpty() && round % 400 == 0) System.gc();
            if (round == 300) System.out.println("many");
            Thread.sleep(10);
        }
    }
}
