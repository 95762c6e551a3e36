import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.store.FSDirectory;

/** Indexer URL FOLDER [--fixed]: feeds Lucene from a catalogue of books, over JDBC. */
public class Indexer {
    static final String AUTHOR = "SELECT name FROM authors WHERE id = ?";
    static boolean fixed;

    static String authorOf(Connection catalogue, int id) throws SQLException {
        var lookup = catalogue.prepareStatement(AUTHOR); // FAULT: never closed
        lookup.setInt(1, id);
        try (var found = lookup.executeQuery()) {
            return found.next() ? found.getString(1) : "";
        } finally {
            if (fixed)
                lookup.close();
        }
    }

    public static void main(String[] arguments) throws Exception {
        fixed = arguments.length > 2;
        var settings = new IndexWriterConfig(new StandardAnalyzer());
        settings.setOpenMode(IndexWriterConfig.OpenMode.CREATE).setMaxBufferedDocs(1000);
        var catalogue = DriverManager.getConnection(arguments[0]); // For the program's whole life.
        try (var query = catalogue.createStatement();
                var books = query.executeQuery("SELECT author, title FROM books");
                var index = new IndexWriter(FSDirectory.open(Path.of(arguments[1])), settings)) {
            int rows = 0;
            while (books.next()) {
                var book = new Document();
                String author = authorOf(catalogue, books.getInt(1));
                book.add(new TextField("author", author, Field.Store.YES));
                book.add(new TextField("title", books.getString(2), Field.Store.YES));
                index.addDocument(book);
                if (++rows % 100 == 0)
                    Thread.sleep(10); // As if the rows came over a network.
            }
            System.out.println("indexed " + rows + " rows");
        }
    }
}
