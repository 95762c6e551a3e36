import java.nio.file.Path;
import java.util.Random;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.store.FSDirectory;

/** LuceneLoad FOLDER COUNT: indexes documents of 200 words, whose frequencies follow Zipf's law. */
public class LuceneLoad {
    public static void main(String[] arguments) throws Exception {
        var random = new Random(1);
        var settings = new IndexWriterConfig(new StandardAnalyzer());
        try (var index = new IndexWriter(FSDirectory.open(Path.of(arguments[0])), settings)) {
            for (int i = Integer.parseInt(arguments[1]); i > 0; i--) {
                var body = new StringBuilder();
                for (int word = 0; word < 200; word++)
                    body.append(Long.toString((long) Math.exp(13 * random.nextDouble()), 36) + " ");
                var document = new Document();
                document.add(new TextField("body", body.toString(), Field.Store.YES));
                index.addDocument(document);
            }
            System.out.println(index.getDocStats().numDocs);
        }
    }
}
