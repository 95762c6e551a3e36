import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Holders MODE: keeps objects in known places, and waits until its input ends. */
public class Holders {
    interface Limits {
        int MOST = 7; // An interface's fields shift the numbers of a class's.
    }

    static class Base implements Limits {
        long calls;
        final List<Object> idle = new ArrayList<>();
    }

    static class Handler extends Base {
        final Map<Integer, Object> answers = new HashMap<>();
    }

    record Query(char[] text, long[] terms) {}

    static final Map<Integer, Object> SEEN = new ConcurrentHashMap<>();
    static final Map<String, Object> PLUGINS = new HashMap<>();
    static final ThreadLocal<List<Object>> SCRATCH = ThreadLocal.withInitial(ArrayList::new);
    static final List<Object> CHAIN = new LinkedList<>();
    static WeakReference<Object> watcher;
    static volatile Object garbage;

    static Query parse() {
        char[] text = new char[20_000]; // line: text
        return new Query(text, new long[5000]); // line: terms
    }

    static void remember(int id, Object query) {
        SEEN.put(id, query); // line: remember
    }

    /** 8 MB under each kind of root. */
    static void kinds() throws Exception {
        var local = new ArrayList<Object>();
        var handler = new Handler();
        watcher = new WeakReference<>(local);
        for (int i = 0; i < 500; i++)
            PLUGINS.put("plugin" + i, i == 250 ? handler : new Base());
        for (int i = 0; i < 800; i++) {
            handler.answers.put(i, new byte[10_000]); // line: field
            SCRATCH.get().add(new byte[10_000]); // line: thread-local
            CHAIN.add(new byte[10_000]); // line: chain
            local.add(new byte[10_000]); // line: local
        }
        for (int i = 0; i < 4; i++) // Under Shenandoah, a sample counts only after several.
            System.gc();
        await();
        garbage = local;
    }

    /** One innocent parser feeds a map, beside a list that grows in step. */
    static void grow() throws Exception {
        System.out.println("ready");
        for (int id = 0; System.in.available() == 0; id++) {
            if (id < 1500) {
                Query query = parse();
                remember(id, query);
                CHAIN.add(new byte[30_000]); // line: beside
            }
            if (id % 20 == 0)
                System.gc();
            Thread.sleep(5);
        }
    }

    /** So little that only a few of its strings and arrays are samples. */
    static void few() throws Exception {
        for (int i = 0; i < 2000; i++) // The main thread's first sample can come megabytes late.
            garbage = new byte[10_000];
        for (int id = 0; id < 2000; id++)
            remember(id, id % 2 == 0 ? new Query(new char[500], null) : "x".repeat(1000)); // line: few
        System.gc();
        await();
    }

    /** Lives on in a heap that has room for very little. */
    static void thrash() throws Exception {
        try {
            while (true)
                CHAIN.add(new byte[100]);
        } catch (OutOfMemoryError full) {
            for (int i = 0; i < 8000; i++)
                CHAIN.remove(0);
        }
        while (System.in.available() == 0)
            garbage = new byte[10_000];
    }

    static void await() throws Exception {
        System.out.println("ready");
        System.in.read();
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
        case "kinds" -> kinds();
        case "few" -> few();
        case "grow" -> grow();
        case "thrash" -> thrash();
        case "many" -> {
            for (int id = 0; id < Integer.parseInt(arguments[1]); id++)
                remember(id, "query " + id); // line: many
            System.gc();
            await();
        }
        case "overflow" -> {
            System.in.read();
            for (int id = 0;; id++) {
                remember(id, parse());
                Thread.sleep(2);
            }
        }
        default -> throw new IllegalArgumentException(arguments[0]);
        }
    }
}
