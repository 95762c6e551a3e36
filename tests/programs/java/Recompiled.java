import java.io.FileInputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Has methods of one shape compiled and thrown away, again and again, so that each gets addresses
 * that another had. It prints the line of each that keeps a file.
 */
public class Recompiled {
    interface Caller {
        int call() throws Throwable;
    }

    static final MutableCallSite flag = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle flagged = flag.dynamicInvoker();
    static final List<Object> held = new ArrayList<>();
    static final Caller[] callers = {
        () -> (int) flagged.invokeExact() + open(),
        () -> (int) flagged.invokeExact() + open(),
        () -> (int) flagged.invokeExact() + open(),
        () -> (int) flagged.invokeExact() + open(),
        () -> (int) flagged.invokeExact() + open(),
        () -> (int) flagged.invokeExact() + open(),
        () -> (int) flagged.invokeExact() + open(),
        () -> (int) flagged.invokeExact() + open(),
    };
    static boolean keeps;

    static int open() throws Throwable {
        if (keeps) {
            held.add(new FileInputStream("/dev/null"));
            System.out.println(new Throwable().getStackTrace()[1].getLineNumber());
        }
        return 1;
    }

    static void warmThenKeep(Caller caller) throws Throwable {
        for (int left = 3000; left >= 0; left--) {
            keeps = left == 0;
            caller.call();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        var random = new Random(1);
        for (int round = 1; round <= 800; round++) {
            warmThenKeep(callers[random.nextInt(callers.length)]);
            if (round % 2 == 0)
                flag.setTarget(MethodHandles.constant(int.class, round));
        }
    }
}
