import java.util.concurrent.Executor;

/**
 * Methods that are named as a driver's are, in every shape that rewriting must get right. It prints
 * what they return, and the lines in a stack trace.
 */
public class Shapes {
    record Statement(Object value) {}

    int closes;

    Statement prepareStatement(String sql, int choice) throws java.sql.SQLException {
        switch (choice) { // A table, with a return in each arm.
        case 0: return null;
        case 1: return new Statement(sql.isEmpty() ? "empty" : sql); // Uninitialized in a frame.
        case 2: sql = "reassigned"; break;
        case 3: throw new java.sql.SQLException();
        default:
        }
        switch (choice * 1000) { // A lookup, after code has been inserted.
        case 2000: return new Statement(sql);
        case 5000: synchronized (this) { return new Statement(5L); }
        default:
        }
        try {
            for (long i = 0;; i += 300)
                if (i > choice)
                    return choice == 4 ? new Statement(i) : new Statement(1 / (choice - 6));
        } catch (ArithmeticException e) {
            return new Statement(new Statement(closes > 0 ? 1.5 : e.getStackTrace()[0]));
        } finally {
            closes += 1000;
        }
    }

    /** Its first instruction is the target of a jump. */
    void close() {
        do {
            closes++;
        } while (closes % 7 != 0);
    }

    void abort(Executor executor) {
        executor.execute(this::close);
    }

    public static void main(String[] arguments) {
        for (int choice = 0; choice < 8; choice++) {
            var shapes = new Shapes();
            try {
                System.out.println(shapes.prepareStatement("sql", choice));
            } catch (java.sql.SQLException e) {
                System.out.println(e.getStackTrace()[0]);
            }
            shapes.abort(Runnable::run);
            System.out.println(shapes.closes);
        }
    }
}
