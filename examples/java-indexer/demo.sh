# Java: a Lucene indexer leaves a PreparedStatement open for each row
# shellcheck source=../common/java.sh
source "$examples/common/java.sh"
compile_java "$here/Indexer.java" sqlite-jdbc "$(basename /usr/share/java/lucene-core-8*.jar .jar)"

rm -f catalogue.sqlite
sqlite3 catalogue.sqlite <<'SQL'
CREATE TABLE authors AS SELECT value AS id, 'Author ' || value AS name FROM generate_series(0, 99);
CREATE TABLE books AS
    SELECT value % 100 AS author, 'Volume ' || value AS title FROM generate_series(1, 20000);
SQL

monitor java -Xmx64m Indexer 'jdbc:sqlite:catalogue.sqlite?cache_size=10' index "${mode[@]}"
follow -handles
