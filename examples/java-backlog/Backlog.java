import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Backlog [--fixed]: documents arrive faster than two threads index them. The pool may have 32, but
 * it grows only when its queue is full, which an unbounded queue never is.
 */
public class Backlog {
    static volatile String lastParsed;

    static void index(byte[] document) {
        lastParsed = new String(document);
        LockSupport.parkNanos(10_000_000);
    }

    public static void main(String[] arguments) {
        int room = arguments.length > 0 ? 50 : Integer.MAX_VALUE;
        var pool = new ThreadPoolExecutor(2, 32, 1, TimeUnit.MINUTES,
                new LinkedBlockingQueue<>(room), new ThreadPoolExecutor.CallerRunsPolicy());
        for (int received = 0; received < 4000; received++) {
            var document = new byte[24_000]; // FAULT: queued without a bound
            pool.execute(() -> index(document));
            LockSupport.parkNanos(1_000_000);
        }
        System.out.println("indexed 4000 documents on " + pool.getPoolSize() + " threads");
        pool.shutdown();
    }
}
