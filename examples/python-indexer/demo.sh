# Python: an indexer keeps a connection for each batch, and a dict entry for each row
rm -f catalogue.sqlite index.sqlite
sqlite3 catalogue.sqlite <<'SQL'
CREATE TABLE books AS SELECT
    'The art of search, volume ' || value || ', with notes on ranking and on stemming' AS title
    FROM generate_series(1, 50000);
SQL

monitor /usr/bin/python3 "$here/indexer.py" "${mode[@]}"
follow -handles
