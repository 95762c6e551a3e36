// Takes the server's socket.
// flags: $(pkg-config --cflags --libs libmariadb)
#include "scenario.h"

#include <mysql.h>
#include <poll.h>
#include <string.h>

static MYSQL *log_in(MYSQL *connection)
{
    CHECK(mysql_real_connect(connection, NULL, "user", "hunter2", "test", 0, arguments[1], 0));
    return connection;
}

static MYSQL_STMT *prepare(MYSQL *connection, const char *sql)
{
    MYSQL_STMT *statement = mysql_stmt_init(connection);
    mysql_stmt_prepare(statement, sql, strlen(sql));
    return statement;
}

static long servers_count(MYSQL *connection)
{
    CHECK(mysql_query(connection, "SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'") == 0);
    MYSQL_RES *result = mysql_store_result(connection);
    long count = strtol(mysql_fetch_row(result)[1], NULL, 10);
    mysql_free_result(result);
    return count;
}

// The count is the whole server's, so this comes first.
SCENARIO(beside_the_server)
{
    MYSQL *connection = log_in(mysql_init(NULL));
    for (int i = 0; i < 300; i++) {
        MYSQL_STMT *statement = prepare(connection, "SELECT \"hunter2\", 'it\\'s hunter2'");
        CHECK(mysql_stmt_execute(statement) == 0 && mysql_stmt_store_result(statement) == 0);
        if (i % 3 == 0)
            mysql_stmt_close(statement);
        else if (i % 3 == 1)
            mysql_stmt_reset(statement);
    }
    EXPECT("connection", 1);
    EXPECT("statement", servers_count(connection));
}

SCENARIO(prepared_again)
{
    MYSQL storage;
    MYSQL_STMT *statement = prepare(log_in(mysql_init(&storage)), "SELECT 1");
    char sql[1024];
    snprintf(sql, sizeof sql, "SELECT 1 %900s AS long_text", "");
    CHECK(mariadb_stmt_execute_direct(statement, sql, (size_t)-1) == 0);
    mysql_close(&storage);
    EXPECT("statement", 1);
}

SCENARIO(reset_frees_nothing)
{
    MYSQL *connection = log_in(mysql_init(NULL));
    prepare(connection, "SELECT 1");
    MYSQL_STMT *closed = prepare(connection, "SELECT 1");
    CHECK(mysql_reset_connection(connection) == 0);
    mysql_close(connection);
    mysql_stmt_close(closed);
    EXPECT("statement", 1);
}

SCENARIO(reconnect)
{
    MYSQL *connection = mysql_init(NULL);
    mysql_options(connection, MYSQL_OPT_RECONNECT, &(my_bool){1});
    unsigned long session = mysql_thread_id(log_in(connection));
    mysql_query(connection, "KILL CONNECTION_ID()");
    while (mysql_thread_id(connection) == session)
        mysql_ping(connection);
    EXPECT("connection", 1);
}

SCENARIO(results)
{
    MYSQL *connection = log_in(mysql_init(NULL));
    CHECK(mysql_query(connection, "DO 1") == 0 && !mysql_store_result(connection));
    CHECK(mysql_query(connection, "SELECT 1") == 0 && mysql_store_result(connection));
    CHECK(mysql_list_dbs(connection, NULL) && mysql_list_tables(connection, NULL));
    MYSQL_STMT *statement = prepare(connection, "SELECT 1");
    CHECK(mysql_stmt_result_metadata(statement));
    mysql_stmt_close(statement);
    CHECK(mysql_query(connection, "SELECT 1") == 0 && mysql_use_result(connection));
    mysql_close(connection);
    EXPECT("result", 5);
}

static int await(MYSQL *connection, int awaited)
{
    struct pollfd wanted = {mysql_get_socket(connection),
                            awaited & MYSQL_WAIT_READ ? POLLIN : POLLOUT, 0};
    CHECK(poll(&wanted, 1, -1) == 1);
    return awaited & ~MYSQL_WAIT_TIMEOUT;
}

SCENARIO(without_blocking)
{
    MYSQL *connection = mysql_init(NULL);
    mysql_options(connection, MYSQL_OPT_NONBLOCK, NULL);
    log_in(connection);
    for (int kept = 0; kept < 2; kept++) {
        MYSQL_RES *result = NULL;
        CHECK(mysql_query(connection, "SELECT repeat('x', 1000000)") == 0);
        for (int awaited = mysql_store_result_start(&result, connection); awaited;)
            awaited = mysql_store_result_cont(&result, connection, await(connection, awaited));
        CHECK(result && (kept || mysql_free_result_start(result) == 0));
    }
    for (int awaited = mysql_close_start(connection); awaited;)
        awaited = mysql_close_cont(connection, await(connection, awaited));
    EXPECT("result", 1);
}

SCENARIO(connection_string)
{
    CHECK(!mariadb_connect(mysql_init(NULL), "socket=/missing;password=hunter2"));
    EXPECT("connection", 1);
}
