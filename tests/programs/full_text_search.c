// Keeps one statement, from a function that is named like SQLite's own. FTS5 and R*Tree keep many.
#include <sqlite3.h>

#include "host.h"

__attribute__((noinline)) void sqlite3_search(sqlite3 *db)
{
    sqlite3_stmt *statement = NULL;
    CHECK(sqlite3_prepare_v2(db, "SELECT * FROM t('a')", -1, &statement, NULL) == SQLITE_OK);
    CHECK(sqlite3_step(statement) == SQLITE_ROW);
}

int main(void)
{
    sqlite3 *db = NULL;
    CHECK(sqlite3_open(":memory:", &db) == SQLITE_OK);
    CHECK(
        sqlite3_exec(db,
                     "CREATE VIRTUAL TABLE t USING fts5(x); INSERT INTO t VALUES('a b');"
                     "CREATE VIRTUAL TABLE u USING fts4(x); INSERT INTO u VALUES('a b');"
                     "CREATE VIRTUAL TABLE r USING rtree(id, a, b); INSERT INTO r VALUES(1, 2, 3)",
                     NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_search(db);
    return 0;
}
