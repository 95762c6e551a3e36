import java.io.FileInputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Opens a file at the end of seeded routes, while their code is compiled, deoptimised and
 * collected. It keeps a few open, and prints the lines that led to each.
 */
public class Routes {
    static final List<Object> held = new ArrayList<>();
    static final MutableCallSite flag = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle flagged = flag.dynamicInvoker();
    static Method reflected;

    public static void main(String[] arguments) throws Throwable {
        reflected = Routes.class.getDeclaredMethod("hop", SplittableRandom.class, int.class);
        List<ExecutorService> pools = new ArrayList<>(List.of(Executors.newCachedThreadPool()));
        for (Method method : Executors.class.getMethods())
            if (method.getName().equals("newVirtualThreadPerTaskExecutor"))
                pools.add((ExecutorService) method.invoke(null));
        List<Future<?>> walks = new ArrayList<>();
        for (int seed = 0; seed < 4; seed++) {
            var random = new SplittableRandom(seed);
            int rounds = Integer.parseInt(arguments[0]);
            walks.add(pools.get(seed % pools.size()).submit(() -> walk(random, rounds)));
        }
        for (var walk : walks)
            walk.get();
        pools.forEach(ExecutorService::shutdown);
    }

    static void walk(SplittableRandom random, int rounds) {
        try {
            for (int round = 0; round < rounds; round++)
                hop(random, 3);
        } catch (Throwable failure) {
            throw new IllegalStateException(failure);
        }
    }

    // Its compiled code depends on the flag, so a change deoptimises the frames of every thread.
    static int hop(SplittableRandom random, int left) throws Throwable {
        int sum = (int) flagged.invokeExact();
        if (left == 0)
            return open(random);
        switch (random.nextInt(4)) {
        case 0:
            return sum + hop(random, left - 1);
        case 1:
            return sum - hop(random, left - 1);
        case 2:
            return sum + inlined(random, left - 1);
        default:
            return sum + (int) reflected.invoke(null, random, left - 1);
        }
    }

    static int inlined(SplittableRandom random, int left) throws Throwable {
        return hop(random, left);
    }

    static int open(SplittableRandom random) throws Throwable {
        int luck = random.nextInt(20_000);
        if (luck == 0)
            flag.setTarget(MethodHandles.constant(int.class, random.nextInt()));
        if (luck == 1 && random.nextInt(4) == 0)
            System.gc();
        if (luck % 100 == 2)
            Thread.yield();
        boolean keeps = luck % 300 == 0;
        Object[] made = {new FileInputStream("/dev/null"), keeps ? new Throwable() : null};
        if (keeps)
            keep(made[0], (Throwable) made[1]);
        else
            ((FileInputStream) made[0]).close();
        return luck;
    }

    static synchronized void keep(Object file, Throwable route) {
        held.add(file);
        var lines = new StringBuilder();
        for (var frame : route.getStackTrace())
            if ("Routes.java".equals(frame.getFileName()))
                lines.append(frame.getLineNumber()).append(' ');
        System.out.println(lines);
    }
}
