// Takes a connection string.
// flags: $(pkg-config --cflags --libs libpq)
#include "scenario.h"

#include <libpq-fe.h>
#include <string.h>

static PGconn *connect_to_server(void)
{
    const char *keys[] = {"dbname", "password", NULL};
    PGconn *connection =
        PQconnectdbParams(keys, (const char *[]){arguments[1], "hunter2", NULL}, 1);
    CHECK(PQstatus(connection) == CONNECTION_OK);
    return connection;
}

static void run(PGconn *connection, const char *sql)
{
    PQclear(PQexec(connection, sql));
}

static void prepare(PGconn *connection, const char *name, const char *sql)
{
    PQclear(PQprepare(connection, name, sql, 0, NULL));
}

static PGconn *connect_with_a_and_b(void)
{
    PGconn *connection = connect_to_server();
    prepare(connection, "a", "SELECT 1");
    prepare(connection, "b", "SELECT 1");
    return connection;
}

static void drain(PGconn *connection)
{
    for (PGresult *result = NULL; (result = PQgetResult(connection));)
        PQclear(result);
}

static int servers_count(PGconn *connection)
{
    PGresult *result = PQexec(connection, "SELECT FROM pg_prepared_statements");
    CHECK(PQresultStatus(result) == PGRES_TUPLES_OK);
    int count = PQntuples(result);
    PQclear(result);
    return count;
}

#define EXPECT_OPEN(connection) \
    (EXPECT("connection", 1), EXPECT("statement", servers_count(connection)))

SCENARIO(names)
{
    PGconn *connection = connect_with_a_and_b();
    prepare(connection, "a", "SELECT 'duplicate'");
    prepare(connection, "", "SELECT 'unnamed'");
    prepare(connection, "invalid", "SELECT FROM WHERE");
    prepare(connection, "Upper", "SELECT 'hunter2' AS kept");
    prepare(connection, "quo\"te", "SELECT 1");
    run(connection, "DEALLOCATE Upper");
    run(connection, "deallocate prepare B");
    run(connection, "DEALLOCATE \"quo\"\"te\"");
    char name[128] = "";
    memset(name, 'n', 70);
    prepare(connection, name, "SELECT 1");
    char sql[160];
    snprintf(sql, sizeof sql, "DEALLOCATE %.63sother", name);
    run(connection, sql);
    EXPECT_OPEN(connection);
}

SCENARIO(in_sql)
{
    PGconn *connection = connect_with_a_and_b();
    run(connection, "/* ; /* nested */ */ PREPARE c (int) AS SELECT $1; -- ; DEALLOCATE a\n"
                    "SELECT ';DEALLOCATE a', E'\\';DEALLOCATE a', $x$;DEALLOCATE a;$$ $x$;"
                    "prepare d as select 'hunter2'; PREPARE e AS SELECT 1;DEALLOCATE e;");
    run(connection, "BEGIN; PREPARE f AS SELECT 1; ROLLBACK; DISCARD PLANS");
    run(connection, "PREPARE TRANSACTION 'x'");
    PQclear(PQexecParams(connection, "DEALLOCATE b", 0, NULL, NULL, NULL, NULL, 0));
    CHECK(servers_count(connection) == 4);
    EXPECT_OPEN(connection);
}

SCENARIO(failing_midway)
{
    PGconn *connection = connect_with_a_and_b();
    run(connection, "DEALLOCATE a; SELECT 1/0; DEALLOCATE b");
    run(connection, "BEGIN");
    run(connection, "DISCARD ALL");
    run(connection, "DEALLOCATE b");
    run(connection, "ROLLBACK");
    EXPECT_OPEN(connection);
}

SCENARIO(dropping_all)
{
    PGconn *other = connect_with_a_and_b();
    PGconn *connection = connect_with_a_and_b();
    run(connection, "DEALLOCATE ALL");
    prepare(connection, "c", "SELECT 1");
    run(connection, "DISCARD ALL");
    EXPECT_OPEN(connection);
    EXPECT_OPEN(other);
}

SCENARIO(reset)
{
    PGconn *connection = connect_with_a_and_b();
    PQreset(connection);
    prepare(connection, "c", "SELECT 1");
    EXPECT_OPEN(connection);
}

SCENARIO(server_hangs_up)
{
    PGconn *connection = connect_with_a_and_b();
    while (PQstatus(connection) == CONNECTION_OK)
        run(connection, "SELECT pg_terminate_backend(pg_backend_pid())");
    EXPECT("connection", 1);
}

SCENARIO(asynchronous)
{
    PGconn *connection = connect_with_a_and_b();
    CHECK(PQsendPrepare(connection, "c", "SELECT 1", 0, NULL));
    drain(connection);
    CHECK(PQsendPrepare(connection, "invalid", "SELECT FROM WHERE", 0, NULL));
    drain(connection);
    CHECK(PQsendQuery(connection, "SELECT 1; DEALLOCATE a; SELECT 1/0; DEALLOCATE b"));
    drain(connection);
    EXPECT_OPEN(connection);
}

SCENARIO(pipeline)
{
    PGconn *connection = connect_with_a_and_b();
    CHECK(PQenterPipelineMode(connection));
    for (int round = 0; round < 2; round++) {
        PQsendQueryPrepared(connection, "a", 0, NULL, NULL, NULL, 0);
        PQsendPrepare(connection, "", "SELECT 1", 0, NULL);
        PQsendPrepare(connection, round ? "c" : "d", "SELECT 1 AS made", 0, NULL);
        PQsendPrepare(connection, "invalid", "SELECT FROM WHERE", 0, NULL);
        PQsendPrepare(connection, "aborted", "SELECT 1", 0, NULL);
        PQpipelineSync(connection);
    }
    for (int syncs = 0; syncs < 2;) {
        PGresult *result = PQgetResult(connection);
        syncs += result && PQresultStatus(result) == PGRES_PIPELINE_SYNC;
        PQclear(result);
    }
    CHECK(PQexitPipelineMode(connection));
    EXPECT_OPEN(connection);
}

SCENARIO(results_outlive_the_connection)
{
    PGconn *connection = connect_with_a_and_b();
    PGresult *rows = PQexec(connection, "SELECT repeat('x', 100000)");
    PQcopyResult(rows, PG_COPYRES_TUPLES);
    PQexec(connection, "ALTER ROLE missing PASSWORD 'hunter2'");
    PQprepare(connection, "c", "SELECT 1", 0, NULL);
    PQexecPrepared(connection, "a", 0, NULL, NULL, NULL, 0);
    PQdescribePrepared(connection, "a");
    PQmakeEmptyPGresult(connection, PGRES_COMMAND_OK);
    CHECK(PQsendQuery(connection, "SELECT 1") && PQgetResult(connection));
    PQfinish(connection);
    EXPECT("result", 8);
}

// The child holds its parent's connections, and lets go of one with its statements.
SCENARIO(forked)
{
    PGconn *kept = connect_with_a_and_b();
    PGconn *finished = connect_with_a_and_b();
    pid_t child = fork();
    if (child == 0) {
        PQfinish(finished);
        _exit(0);
    }
    expect_success(child);
    PQfinish(finished);
    EXPECT_OPEN(kept);
}

SCENARIO(failed_connections)
{
    CHECK(PQping(arguments[1]) == PQPING_OK);
    PQconnectdb("host=/missing password=hunter2");
    PQconnectStart("postgresql://user:hunter2@%2Fmissing/db?password=hunter2");
    PQconnectdb("host=/missing;password=hunter2");
    PQsetdbLogin("/missing", "", "", "", "db", "user", "hunter2");
    EXPECT("connection", 4);
}
