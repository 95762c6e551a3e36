import com.sun.net.httpserver.HttpServer;
import java.io.Closeable;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.eclipse.jetty.client.util.InputStreamResponseListener;

/** Each HTTP client leaves three responses open, closes twenty, and gets no reply to three.
 * With a second argument, it closes none, and drops them. */
public class Clients {
    static final List<Closeable> kept = new ArrayList<>();

    static final List<Client> clients = new ArrayList<>();

    interface Client {
        Closeable get(String url) throws Exception;
    }

    static Client named(String name) throws Exception {
        if (name.equals("httpclient5")) {
            var client = HttpClients.custom().disableAutomaticRetries().build();
            return url -> client.execute(new HttpGet(url)); // line: httpclient5
        }
        if (name.equals("okhttp")) {
            var client = new okhttp3.OkHttpClient();
            return url -> client.newCall(new okhttp3.Request.Builder().url(url).build()).execute(); // line: okhttp
        }
        if (name.equals("jdk")) {
            var client = java.net.http.HttpClient.newHttpClient();
            return url -> {
                var request = HttpRequest.newBuilder(URI.create(url)).build();
                return client.send(request, BodyHandlers.ofInputStream()).body(); // line: jdk
            };
        }
        var client = new org.eclipse.jetty.client.HttpClient();
        client.start();
        return url -> {
            var listener = new InputStreamResponseListener();
            client.newRequest(url).send(listener); // line: jetty
            listener.get(1, TimeUnit.MINUTES);
            return listener.getInputStream();
        };
    }

    public static void main(String[] args) throws Exception {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setExecutor(Executors.newCachedThreadPool());
        byte[] body = new byte[1 << 20];
        server.createContext("/", exchange -> {
            try (exchange) {
                if (exchange.getRequestURI().getPath().equals("/broken")) return;
                int bytes = exchange.getRequestURI().getPath().equals("/short") ? 1 : 1 << 20;
                exchange.sendResponseHeaders(200, bytes);
                exchange.getResponseBody().write(body, 0, bytes);
            }
        });
        server.start();
        String peer = "127.0.0.1:" + server.getAddress().getPort();
        Client client = named(args[0]);
        clients.add(client);
        for (int i = 0; args.length == 1 && i < 20; i++) client.get("http://" + peer).close();
        for (int i = 0; args[0].equals("jdk") && i < 30; i++) // These may end before send returns.
            ((java.io.InputStream) client.get("http://" + peer + "/short")).readAllBytes();
        for (int i = 0; i < 3; i++) {
            try {
                client.get("http://" + peer + "/broken").close();
            } catch (Exception expected) {
                kept.add(client.get("http://" + peer));
            }
        }
        if (args.length > 1) kept.clear();
        System.out.println("peer " + peer);
        System.in.read();
        System.exit(0);
    }
}
