# An indexer leaks a prepared statement for each row, and keeps every batch (SQLite)
compile indexer "$here/indexer.c" "$here/catalogue_sqlite.c"

rm -f catalogue.sqlite
sqlite3 catalogue.sqlite <<'SQL'
CREATE TABLE authors (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE books (id INTEGER PRIMARY KEY, author INTEGER, title TEXT);
INSERT INTO authors SELECT value, 'Author ' || value FROM generate_series(0, 999);
INSERT INTO books SELECT value, value % 1000, 'Volume ' || value FROM generate_series(1, 100000);
SQL

monitor --scan-at-exit ./indexer catalogue.sqlite 15000 "${mode[@]}"
follow
