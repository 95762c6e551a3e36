// flags: -lsqlite3
#include "scenario.h"

#include <sqlite3.h>

static sqlite3 *open_memory(void)
{
    sqlite3 *connection = NULL;
    CHECK(sqlite3_open(":memory:", &connection) == SQLITE_OK);
    return connection;
}

static sqlite3_stmt *prepare(sqlite3 *connection, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
    return statement;
}

static int sqlites_count(sqlite3 *connection)
{
    int count = 0;
    for (sqlite3_stmt *at = NULL; (at = sqlite3_next_stmt(connection, at));)
        count++;
    return count;
}

#define EXPECT_OPEN(connection) \
    (EXPECT("connection", 1), EXPECT("statement", sqlites_count(connection)))

SCENARIO(every_prepare)
{
    sqlite3 *connection = NULL;
    sqlite3_stmt *statement = NULL;
    CHECK(sqlite3_open16(u":memory:", &connection) == SQLITE_OK);
    sqlite3_prepare(connection, "SELECT 'hunter2'; SELECT unprepared", -1, &statement, NULL);
    sqlite3_prepare_v2(connection, "SELECT 2 is cut", 8, &statement, NULL);
    sqlite3_prepare_v3(connection, "SELECT 3", -1, 0, &statement, NULL);
    sqlite3_prepare16(connection, u"SELECT 'hunter2'", -1, &statement, NULL);
    sqlite3_prepare16_v2(connection, u"SELECT 5 is cut", 16, &statement, NULL);
    sqlite3_prepare16_v3(connection, u"SELECT 6", -1, 0, &statement, NULL);
    CHECK(sqlites_count(connection) == 6);
    EXPECT_OPEN(connection);
}

SCENARIO(nothing_prepared)
{
    sqlite3 *connection = open_memory();
    CHECK(!prepare(connection, "-- a comment") && !prepare(connection, "SELECT FROM"));
    CHECK(sqlite3_exec(connection, "CREATE TABLE t (x); SELECT * FROM t", NULL, NULL, NULL) == 0);
    sqlite3_finalize(NULL);
    EXPECT_OPEN(connection);
}

SCENARIO(finalize_reports_an_error)
{
    sqlite3 *connection = open_memory();
    sqlite3_stmt *statement = prepare(connection, "SELECT abs(-9223372036854775807 - 1)");
    CHECK(sqlite3_step(statement) == SQLITE_ERROR && sqlite3_finalize(statement) == SQLITE_ERROR);
    EXPECT_OPEN(connection);
}

SCENARIO(full_text_search_keeps_its_own)
{
    sqlite3 *connection = open_memory();
    CHECK(sqlite3_exec(connection, "CREATE VIRTUAL TABLE t USING fts5(x)", NULL, NULL, NULL) == 0);
    sqlite3_stmt *statement = prepare(connection, "INSERT INTO t VALUES ('word')");
    CHECK(sqlite3_step(statement) == SQLITE_DONE && sqlite3_finalize(statement) == SQLITE_OK);
    CHECK(sqlites_count(connection) > 0);
    EXPECT("connection", 1);
}

SCENARIO(close_is_refused)
{
    sqlite3 *connection = open_memory();
    prepare(connection, "SELECT 1");
    CHECK(sqlite3_close(connection) == SQLITE_BUSY);
    EXPECT_OPEN(connection);
}

SCENARIO(close_v2_waits_for_statements)
{
    sqlite3 *connection = open_memory();
    prepare(connection, "SELECT 1");
    sqlite3_stmt *finalized = prepare(connection, "SELECT 2");
    CHECK(sqlite3_close_v2(connection) == SQLITE_OK);
    sqlite3_finalize(finalized);
    EXPECT("connection", 1);
    EXPECT("statement", 1);
}

static sqlite3_blob *open_blob(sqlite3 *connection)
{
    sqlite3_blob *blob = NULL;
    sqlite3_exec(connection, "CREATE TABLE t (b); INSERT INTO t VALUES (x'00')", NULL, NULL, NULL);
    CHECK(sqlite3_blob_open(connection, "main", "t", "b", 1, 0, &blob) == SQLITE_OK);
    return blob;
}

SCENARIO(last_dependant_frees_the_connection)
{
    sqlite3_int64 before = sqlite3_memory_used();
    sqlite3 *connection = open_memory();
    sqlite3 *copy = open_memory();
    sqlite3_exec(connection, "CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('a')",
                 NULL, NULL, NULL);
    sqlite3_blob *blob = open_blob(connection);
    sqlite3_stmt *statement = prepare(connection, "SELECT 1");
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", connection, "main");
    CHECK(sqlite3_close_v2(connection) == SQLITE_OK);
    sqlite3_finalize(statement);
    sqlite3_blob_close(blob);
    sqlite3_backup_finish(backup);
    CHECK(sqlite3_close_v2(copy) == SQLITE_OK && sqlite3_memory_used() == before);
    EXPECT("connection", 0);
}

SCENARIO(blobs_backups_and_tables)
{
    sqlite3 *connection = open_memory();
    sqlite3_blob_close(open_blob(connection));
    open_blob(connection);
    CHECK(sqlite3_backup_init(open_memory(), "main", connection, "main"));
    char **tables[2];
    for (int i = 0; i < 2; i++)
        CHECK(sqlite3_get_table(connection, "SELECT 'hunter2'", &tables[i], NULL, NULL, NULL) == 0);
    sqlite3_free_table(tables[0]);
    CHECK(sqlite3_close_v2(connection) == SQLITE_OK);
    EXPECT("connection", 2);
    EXPECT("statement", 2);
    EXPECT("result", 1);
}

SCENARIO(opening_what_is_no_path)
{
    sqlite3 *connection = NULL;
    CHECK(sqlite3_open("postgresql://me:hunter2@db/a", &connection) != SQLITE_OK);
    EXPECT("connection", 1);
}

SCENARIO(failed_open)
{
    sqlite3 *connection = NULL;
    CHECK(sqlite3_open_v2("file:/missing/x.db?key=hunter2", &connection,
                          SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) != SQLITE_OK);
    EXPECT("connection", 1);
}

SCENARIO(unquoted_key)
{
    sqlite3 *connection = open_memory();
    prepare(connection, "PRAGMA key = hunter2");
    prepare(connection, "PRAGMA main.rekey(\"hunter2\")");
    EXPECT_OPEN(connection);
}

SCENARIO(many)
{
    sqlite3 *connection = open_memory();
    sqlite3_finalize(prepare(connection, "SELECT 1"));
    sqlite3_int64 before = sqlite3_memory_used();
    for (int i = 0; i < 24000; i++) {
        sqlite3_stmt *statement = prepare(connection, "SELECT 1");
        if (i % 2)
            sqlite3_finalize(statement);
    }
    printf("statements hold %lld\n", sqlite3_memory_used() - before);
    EXPECT_OPEN(connection);
}
