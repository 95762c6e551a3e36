import java.io.IOException;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.httpclient.HttpClient;
import org.apache.commons.httpclient.MultiThreadedHttpConnectionManager;
import org.apache.commons.httpclient.methods.GetMethod;

/**
 * FrontEnd PORT PORT PORT [--fixed]: 8 threads send each query to three shards, with
 * commons-httpclient 3.1. Every connection is released, but one shard never answers,
 * and holds all four that a host may have.
 */
public class FrontEnd {
    static final HttpClient client = new HttpClient(new MultiThreadedHttpConnectionManager());
    static final AtomicInteger answered = new AtomicInteger();
    static final Set<String> givenUp = ConcurrentHashMap.newKeySet();

    static void ask(String port) {
        var request = new GetMethod("http://127.0.0.1:" + port + "/search");
        try {
            client.executeMethod(request); // FAULT: may wait for ever
        } catch (IOException timeout) {
            givenUp.add(port); // Queries go on without this shard.
        } finally {
            request.releaseConnection();
        }
    }

    static void serve(String[] shards) {
        try {
            for (int query = 0; query < 40; query++) {
                for (String shard : shards)
                    if (!givenUp.contains(shard))
                        ask(shard);
                answered.incrementAndGet();
                Thread.sleep(20);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] arguments) throws Exception {
        var limits = client.getHttpConnectionManager().getParams();
        limits.setDefaultMaxConnectionsPerHost(4);
        if (arguments.length > 3)
            limits.setSoTimeout(300);
        for (int i = 0; i < 8; i++) {
            var worker = new Thread(() -> serve(Arrays.copyOf(arguments, 3)));
            worker.setDaemon(true);
            worker.start();
        }
        Thread.sleep(3000);
        System.out.println(answered + " queries answered");
    }
}
