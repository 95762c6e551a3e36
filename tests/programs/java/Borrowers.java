import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.List;
import org.apache.lucene.document.Document;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.search.SearcherManager;
import org.apache.lucene.store.MMapDirectory;

/** Keeps five searchers, or five result sets from the JDBC URL that it is given, and gives back more. */
public class Borrowers {
    static final List<Object> kept = new ArrayList<>();

    static void search() throws Exception {
        var directory = new MMapDirectory(Path.of("index"));
        var writer = new IndexWriter(directory, new IndexWriterConfig());
        writer.commit();
        var searchers = new SearcherManager(directory, null);
        for (int i = 0; i < 5; i++) {
            writer.deleteAll();
            writer.addDocument(new Document());
            writer.commit();
            searchers.maybeRefreshBlocking();
            kept.add(searchers.acquire()); // line: searcher
            searchers.release(searchers.acquire());
            searchers.acquire().getIndexReader().decRef();
        }
    }

    static void describe(String url) throws Exception {
        try (var closed = DriverManager.getConnection(url)) {
            kept.add(closed.getMetaData().getTables(null, null, "%", null));
        }
        var database = DriverManager.getConnection(url);
        kept.add(database);
        for (int i = 0; i < 5; i++) {
            kept.add(database.getMetaData().getTables(null, null, "%", null)); // line: result
            database.getMetaData().getColumns(null, null, "none", "%").close();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length == 0) search();
        else describe(args[0]);
        System.out.println("ready");
        System.in.read();
    }
}
