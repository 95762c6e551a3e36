import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/** Jdbc URL direct|hikari|dbcp: leaves known handles open, and waits until its input ends. */
public class Jdbc {
    static final List<Object> held = new ArrayList<>();
    static String url;
    static DataSource pool;

    static Connection connect() throws SQLException {
        return pool == null ? DriverManager.getConnection(url) : pool.getConnection(); // line: connect
    }

    /** It has a driver's method's name, and is no driver. */
    java.sql.PreparedStatement prepareStatement(String sql, Connection connection) throws SQLException {
        return connection.prepareStatement(sql); // line: held
    }

    static void leak(Connection connection) throws SQLException {
        for (int i = 0; i < 7; i++)
            held.add(new Jdbc().prepareStatement("SELECT 'secret' AS kept", connection));
        for (int i = 0; i < 5; i++)
            connection.prepareStatement("SELECT 1 AS lost").executeQuery(); // line: dropped
        for (int i = 0; i < 3; i++) {
            var statement = connection.createStatement(); // line: plain
            if (i == 0)
                statement.addBatch("SELECT 2 AS plain");
            else
                statement.executeQuery("SELECT 2 AS plain");
            held.add(statement);
        }
    }

    static void behave() throws SQLException {
        try (var connection = connect()) {
            for (int i = 0; i < 100; i++) {
                var statement = connection.prepareStatement("SELECT 3");
                statement.executeQuery().close();
                statement.close();
                statement.close();
            }
            connection.prepareStatement("SELECT 4 AS closed_with_its_connection").executeQuery();
        }
    }

    public static void main(String[] arguments) throws Exception {
        url = arguments[0];
        if (arguments[1].equals("hikari")) {
            var hikari = new HikariDataSource();
            hikari.setJdbcUrl(url);
            hikari.setMaximumPoolSize(2);
            pool = hikari;
        } else if (arguments[1].equals("dbcp")) {
            var dbcp = new BasicDataSource();
            dbcp.setUrl(url);
            pool = dbcp;
        }
        var connection = connect();
        held.add(connection);
        leak(connection);
        var completing = connection.prepareStatement("SELECT 5 AS closed_on_completion");
        completing.closeOnCompletion();
        completing.executeQuery().close();
        if (!completing.isClosed())
            completing.close();
        connection.getMetaData().getTables(null, null, "none", null).close();
        behave();
        if (pool == null)
            DriverManager.getConnection(url); // line: forgotten
        System.gc();
        System.runFinalization();
        System.out.println("ready");
        System.in.read();
    }
}
