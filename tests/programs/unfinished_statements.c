// Leaks statements in mid-run until its input ends, and prints what SQLite says they hold.
// flags: -lsqlite3
#include "host.h"

#include <poll.h>
#include <sqlite3.h>

__attribute__((noinline)) static void look_up(sqlite3 *connection)
{
    static const char name[500] = "a";
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(connection, "SELECT id FROM t WHERE id < 3 AND name > ? ORDER BY name", -1,
                       &statement, NULL);
    sqlite3_bind_text(statement, 1, name, sizeof name, SQLITE_TRANSIENT);
    CHECK(sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_text(statement, 0));
}

int main(void)
{
    sqlite3 *connection = NULL;
    sqlite3_stmt *filler = NULL;
    sqlite3_open(":memory:", &connection);
    sqlite3_exec(connection, "CREATE TABLE t (id INTEGER PRIMARY KEY, name)", NULL, NULL, NULL);
    sqlite3_prepare_v2(connection, "INSERT INTO t (name) VALUES (zeroblob(1000))", -1, &filler,
                       NULL);
    for (int i = 0; i < 1000; i++)
        CHECK(sqlite3_step(filler) == SQLITE_DONE && sqlite3_reset(filler) == SQLITE_OK);

    sqlite3_int64 before = sqlite3_memory_used();
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 2) == 0)
        look_up(connection);
    dprintf(STDOUT_FILENO, "%lld\n", sqlite3_memory_used() - before);
}
