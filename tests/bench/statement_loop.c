// flags: -lsqlite3
// statement_loop COUNT: prepares and closes a lookup, again and again.
#include <sqlite3.h>

#include "host.h"

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    sqlite3 *db;
    CHECK(sqlite3_open(":memory:", &db) == SQLITE_OK);
    const char *table = "CREATE TABLE authors (id INTEGER PRIMARY KEY, name TEXT)";
    CHECK(sqlite3_exec(db, table, NULL, NULL, NULL) == SQLITE_OK);
    for (long left = atol(argv[1]); left > 0; left--) {
        sqlite3_stmt *lookup;
        const char *sql = "SELECT name FROM authors WHERE id = ?";
        CHECK(sqlite3_prepare_v2(db, sql, -1, &lookup, NULL) == SQLITE_OK);
        CHECK(sqlite3_finalize(lookup) == SQLITE_OK);
    }
    CHECK(sqlite3_close(db) == SQLITE_OK);
    return 0;
}
