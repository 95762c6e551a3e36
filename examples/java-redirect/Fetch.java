import java.io.IOException;
import java.net.URI;
import org.apache.http.client.config.RequestConfig;
import org.apache.http.client.methods.CloseableHttpResponse;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.impl.client.CloseableHttpClient;
import org.apache.http.impl.client.HttpClients;
import org.apache.http.util.EntityUtils;

/**
 * Fetch URL [--fixed]: follows a redirect by hand, with HttpClient 4.5.
 *
 * <p>If the redirect's body is small, the client has already read it from the socket, which
 * therefore looks just like an idle one.
 */
public class Fetch {
    static final CloseableHttpClient client =
            HttpClients.custom()
                    .setMaxConnPerRoute(20)
                    .setMaxConnTotal(100)
                    .setDefaultRequestConfig(
                            RequestConfig.custom().setConnectionRequestTimeout(1500).build())
                    .disableRedirectHandling()
                    .build();
    static boolean fixed;

    static String fetch(URI address) throws IOException {
        var request = new HttpGet(address);
        CloseableHttpResponse response = client.execute(request); // FAULT: dropped on a redirect
        if (response.getStatusLine().getStatusCode() == 302) {
            URI moved = address.resolve(response.getFirstHeader("Location").getValue());
            if (fixed)
                EntityUtils.consume(response.getEntity());
            response = client.execute(new HttpGet(moved));
        }
        return EntityUtils.toString(response.getEntity());
    }

    public static void main(String[] arguments) throws Exception {
        fixed = arguments.length > 1;
        for (int call = 1; call <= 40; call++) {
            fetch(URI.create(arguments[0]));
            Thread.sleep(50);
        }
        System.out.println("40 calls passed");
    }
}
