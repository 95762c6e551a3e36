import java.io.FileInputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Holds three of each native handle, acquired from Java, until its input ends. */
public class Descriptors {
    static final List<Object> held = new ArrayList<>();

    public static void main(String[] arguments) throws Exception {
        var server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        for (int i = 0; i < 3; i++) {
            var socket = new Socket(server.getInetAddress(), server.getLocalPort()); // line: socket
            held.add(socket);
            socket.getOutputStream().write(1);
            socket.getOutputStream().write(2); // line: write
            held.add(new FileInputStream("/dev/null")); // line: file
            try (var channel = FileChannel.open(Path.of("/proc/self/exe"))) {
                held.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, 100)); // line: mmap
            }
            var thread = new Thread(() -> LockSupport.parkNanos(Long.MAX_VALUE));
            thread.setDaemon(true);
            thread.start(); // line: thread
        }
        // The child closes descriptors before it execs, and must not ask the JVM anything.
        System.out.println("child " + new ProcessBuilder("true").start().waitFor());
        System.out.println("ready");
        System.in.read();
    }
}
