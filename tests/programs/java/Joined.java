import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** A JVM to attach to. It makes garbage all the time, and leaks a known amount at each line. */
public class Joined {
    static final List<Object> held = new ArrayList<>();
    static volatile Object sink;

    static void churn() {
        try {
            while (true) {
                for (int i = 0; i < 1000; i++) {
                    sink = new byte[1000];
                }
                new java.io.FileInputStream("/dev/null").close();
                Thread.sleep(10);
            }
        } catch (Exception failure) {
            failure.printStackTrace();
        }
    }

    public static void main(String[] arguments) throws Exception {
        var server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        var churner = new Thread(Joined::churn);
        churner.setDaemon(true);
        churner.start();
        var input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (int round = 0; input.readLine() != null; round++) {
            held.clear();
            held.add(new Socket(server.getInetAddress(), server.getLocalPort())); // line: socket
            server.accept().close();
            for (int i = 0; i < 48 * 1024; i++) {
                held.add(new byte[1008]); // line: arrays
            }
            System.gc();
            System.out.println("leaked " + round);
        }
    }
}
