// keeps_statements DIALECT ADDRESS FILE: runs each NUL-terminated statement of the file and keeps
// a handle for it. Prints how many the server accepted.
// flags: -lsqlite3 $(pkg-config --cflags --libs libpq libmariadb)
#include "host.h"

#include <libpq-fe.h>
#include <mysql.h>
#include <sqlite3.h>
#include <string.h>

enum { HANDLES_LISTED_PER_SITE = 100 };

static int run_sqlite(const char *address, const char *sql)
{
    static sqlite3 *connection;
    sqlite3_stmt *statement = NULL;
    CHECK(connection || sqlite3_open(address, &connection) == SQLITE_OK);
    return sqlite3_prepare_v2(connection, sql, -1, &statement, NULL) == SQLITE_OK;
}

static int run_postgresql(const char *address, const char *sql)
{
    static PGconn *connection;
    connection = connection ? connection : PQconnectdb(address);
    return PQresultStatus(PQexec(connection, sql)) != PGRES_FATAL_ERROR;
}

static int run_mariadb(const char *address, const char *sql)
{
    static MYSQL *connection;
    if (!connection) {
        connection = mysql_real_connect(mysql_init(NULL), NULL, "user", "", "test", 0, address, 0);
        return mysql_query(connection, sql) == 0; // The first sets the mode.
    }
    return mysql_stmt_prepare(mysql_stmt_init(connection), sql, strlen(sql)) == 0;
}

// Each depth is a site of its own, so that the recording lists every handle.
static __attribute__((noinline)) int run_at(int depth, char **arguments, const char *sql)
{
    volatile int accepted = depth > 0                         ? run_at(depth - 1, arguments, sql)
                            : !strcmp(arguments[1], "sqlite") ? run_sqlite(arguments[2], sql)
                            : !strcmp(arguments[1], "postgresql")
                                ? run_postgresql(arguments[2], sql)
                                : run_mariadb(arguments[2], sql);
    return accepted;
}

int main(int count, char **arguments)
{
    FILE *file = count == 4 ? fopen(arguments[3], "r") : NULL;
    CHECK(file);
    char *sql = NULL;
    size_t room = 0;
    int accepted = 0;
    for (int i = 0; getdelim(&sql, &room, '\0', file) > 0; i++) {
        if (run_at(i / HANDLES_LISTED_PER_SITE, arguments, sql))
            accepted++;
        else
            fprintf(stderr, "refused: %s\n", sql);
    }
    printf("%d\n", accepted);
    return 0;
}
