import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;

/** java Echo.java PORT PID_FILE: answers /echo/TEXT with TEXT. */
public class Echo {
    public static void main(String[] arguments) throws Exception {
        Files.writeString(Path.of(arguments[1]), ProcessHandle.current().pid() + "\n");
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.createContext("/echo/", exchange -> {
            byte[] text = exchange.getRequestURI().getPath().replace("/echo/", "").getBytes();
            exchange.sendResponseHeaders(200, text.length);
            exchange.getResponseBody().write(text);
            exchange.close();
        });
        server.start();
    }
}
