import java.io.IOException;
import org.apache.commons.httpclient.HttpClient;
import org.apache.commons.httpclient.MultiThreadedHttpConnectionManager;
import org.apache.commons.httpclient.methods.GetMethod;

/** Poller PORT [--fixed]: checks a server's status code, with commons-httpclient 3.1. */
public class Poller {
    static final HttpClient client = new HttpClient(new MultiThreadedHttpConnectionManager());
    static boolean fixed;

    static boolean isHealthy(String address) throws IOException {
        var request = new GetMethod(address);
        int status = client.executeMethod(request); // FAULT: never released
        if (fixed)
            request.releaseConnection();
        return status == 200;
    }

    public static void main(String[] arguments) throws Exception {
        fixed = arguments.length > 1;
        client.getHttpConnectionManager().getParams().setDefaultMaxConnectionsPerHost(20);
        client.getParams().setConnectionManagerTimeout(1500);
        int healthy = 0;
        for (int call = 0; call < 40; call++) {
            healthy += isHealthy("http://127.0.0.1:" + arguments[0] + "/search") ? 1 : 0;
            Thread.sleep(50);
        }
        System.out.println(healthy + " checks passed");
    }
}
