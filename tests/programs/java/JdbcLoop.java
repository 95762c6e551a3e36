import java.sql.DriverManager;

/** JdbcLoop URL COUNT: prepares, runs and closes a statement, over and over. */
public class JdbcLoop {
    public static void main(String[] arguments) throws Exception {
        long sum = 0;
        try (var connection = DriverManager.getConnection(arguments[0])) {
            for (int i = Integer.parseInt(arguments[1]); i > 0; i--) {
                try (var statement = connection.prepareStatement("SELECT 1 + ?")) {
                    statement.setInt(1, i);
                    try (var row = statement.executeQuery()) {
                        sum += row.next() ? row.getInt(1) - i : 0;
                    }
                }
            }
        }
        System.out.println(sum);
    }
}
