import java.util.ArrayList;
import java.util.List;

/** Heap MODE: fills the Java heap in a known way, and waits until its input ends. */
public class Heap {
    record Posting(long document, long position) {} // 32 bytes.

    static final List<Object> held = new ArrayList<>();
    static volatile Object garbage;

    static void litter(int megabytes) {
        for (int i = 0; i < megabytes << 10; i++)
            garbage = new byte[1000]; // line: litter
    }

    /** 64 MB in large arrays and 64 MB in small objects, and 64 MB that it later drops. */
    static void hold() {
        var dropped = new ArrayList<int[]>();
        for (int i = 0; i < 1024; i++) {
            held.add(new byte[65536]); // line: arrays
            dropped.add(new int[16384]); // line: dropped
        }
        for (int i = 0; i < 2 << 20; i++)
            held.add(new Posting(i, i)); // line: postings
        System.gc();
        dropped.clear();
        litter(64);
        System.gc();
    }

    /** Keeps 64 MB of the 4 GB that one line allocates. */
    static void sift() {
        for (int i = 0; i < 4 << 20; i++) {
            garbage = new byte[1008]; // line: sifted
            if (i % 64 == 0)
                held.add(garbage);
        }
        System.gc();
    }

    /** Keeps 200 KB a round, until the test has seen enough. */
    static void grow(int kept, boolean collect) throws Exception {
        for (int round = 0; System.in.available() == 0; round++) {
            for (int i = 0; i < 200; i++) {
                var entry = new byte[1000]; // line: entry
                if (held.size() < kept)
                    held.add(entry);
                else
                    held.set((round * 200 + i) % kept, entry);
            }
            litter(2);
            if (collect && round % 20 == 0)
                System.gc();
            Thread.sleep(5);
        }
    }

    /** Holds 2 MB at a time, amid 2 GB of garbage that is large enough to be sampled often. */
    static void churn() throws Exception {
        var window = new byte[64][];
        for (int round = 0; round < 2000; round++) {
            window[round % window.length] = new byte[32 << 10];
            for (int i = 0; i < 32; i++)
                garbage = new byte[32 << 10]; // line: short-lived
            Thread.sleep(1);
        }
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
        case "hold" -> hold();
        case "sift" -> sift();
        case "litter" -> litter(32);
        case "churn" -> churn();
        case "leak" -> grow(Integer.MAX_VALUE, true);
        case "cache" -> grow(5000, false);
        case "flood" -> {
            while (true)
                held.add(new byte[10_000]); // line: flood
        }
        default -> throw new IllegalArgumentException(arguments[0]);
        }
        System.out.println("ready");
        System.in.read();
    }
}
