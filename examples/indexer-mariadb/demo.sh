# The same indexer on MariaDB, which refuses its 16,383rd open statement
compile indexer "$examples/indexer/indexer.c" "$here/catalogue_mariadb.c"

# A private server. Its socket's path must be short, and no other user may reach it.
private=$(mktemp -d)
trap 'stop_jobs; rm -r "$private"' EXIT
server=(--no-defaults "--datadir=$private/data" "--tmpdir=$private" --innodb-log-file-size=4M)
client=(mariadb --no-defaults "--socket=$private/socket")
mariadb-install-db "${server[@]}" >mariadb.log 2>&1 || { cat mariadb.log; exit 1; }
/usr/sbin/mariadbd "${server[@]}" "--user=$(id -un)" --skip-networking --skip-grant-tables \
    "--socket=$private/socket" >>mariadb.log 2>&1 &
await "${client[@]}" --execute 'SELECT 1'

"${client[@]}" <<'SQL'
CREATE DATABASE catalogue;
USE catalogue;
CREATE TABLE authors (id INT PRIMARY KEY, name TEXT);
CREATE TABLE books (id INT PRIMARY KEY, author INT, title TEXT);
INSERT INTO authors SELECT seq, CONCAT('Author ', seq) FROM seq_0_to_999;
INSERT INTO books SELECT seq, seq % 1000, CONCAT('Volume ', seq) FROM seq_1_to_20000;
SQL

monitor ./indexer "$private/socket" 2000 "${mode[@]}"
follow
