import java.util.concurrent.TimeUnit;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.client.HttpClient;
import org.eclipse.jetty.http2.client.HTTP2Client;
import org.eclipse.jetty.http2.client.http.HttpClientTransportOverHTTP2;
import org.eclipse.jetty.http2.server.HTTP2CServerConnectionFactory;
import org.eclipse.jetty.server.*;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** A shard that turns slow at a line of input; or, given its port, a front end on one HTTP/2 socket. */
public class Shard extends AbstractHandler {
    static volatile long delay;

    public void handle(String path, Request base, HttpServletRequest in, HttpServletResponse out) {
        try {
            Thread.sleep(path.equals("/watch") ? 600_000 : delay);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        base.setHandled(true);
    }

    static void serve() throws Exception {
        Server server = new Server();
        var connector = new ServerConnector(server, new HTTP2CServerConnectionFactory(new HttpConfiguration()));
        connector.setHost("127.0.0.1");
        server.addConnector(connector);
        server.setHandler(new Shard());
        server.start();
        System.out.println("port " + connector.getLocalPort());
        System.in.read();
        delay = 4000;
    }

    static void repeat(int threads, java.util.concurrent.Callable<?> call) {
        for (int i = 0; i < threads; i++) {
            new Thread(() -> {
                try {
                    for (; ; TimeUnit.MILLISECONDS.sleep(100)) call.call();
                } catch (Exception e) {
                    e.printStackTrace();
                }
            }).start();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length == 0) {
            serve();
            return;
        }
        HttpClient client = new HttpClient(new HttpClientTransportOverHTTP2(new HTTP2Client()));
        client.start();
        String base = "http://127.0.0.1:" + args[0];
        for (int i = 0; i < 10; i++) client.GET(base + "/select");
        if (args[1].equals("watch")) repeat(6, () -> client.GET(base + "/watch"));
        else repeat(6, () -> client.GET(base + "/select")); // line: select
        System.out.println("asking");
    }
}
