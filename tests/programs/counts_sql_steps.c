// Preloaded, it counts the steps of SQLite's virtual machine for each statement. At exit it writes
// a line of "STEPS SQL" for each to the file that SQL_STEPS names.
// flags: -shared -fPIC -lsqlite3
#include <dlfcn.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_STATEMENTS = 1000 };

static struct {
    char *sql;
    long steps;
} tallies[MOST_STATEMENTS];

static pid_t first_thread; // To run a statement: a child of it has none of its own.

int sqlite3_step(sqlite3_stmt *statement)
{
    static int (*step)(sqlite3_stmt *);
    step = step ?: (int (*)(sqlite3_stmt *))dlsym(RTLD_NEXT, "sqlite3_step");
    first_thread = first_thread ?: gettid();
    int outcome = step(statement);
    const char *sql = sqlite3_sql(statement) ?: "";
    size_t at = 0;
    while (tallies[at].sql && strcmp(tallies[at].sql, sql) != 0)
        if (++at == MOST_STATEMENTS)
            abort();
    tallies[at].sql = tallies[at].sql ?: strdup(sql);
    tallies[at].steps += sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 1);
    return outcome;
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("SQL_STEPS");
    FILE *out = path && tallies[0].sql ? fopen(path, "a") : NULL;
    for (size_t at = 0; out && at < MOST_STATEMENTS && tallies[at].sql; at++)
        fprintf(out, "%ld %.*s\n", tallies[at].steps, (int)strcspn(tallies[at].sql, "\n"),
                tallies[at].sql);
    if (out)
        fclose(out);
}

// The recorder leaves this way.
void _exit(int status)
{
    if (gettid() == first_thread)
        report();
    for (;;)
        syscall(SYS_exit_group, status);
}
