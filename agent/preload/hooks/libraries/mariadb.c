// The MariaDB and MySQL client libraries. Closing or resetting a connection frees none of its
// statements and results: each still needs its own release. No structure is read, since the two
// libraries lay them out differently.
#include "preload/handles/labels.h"

static struct library mariadb = {"the MariaDB or MySQL client", "mysql_stmt_init"};

LIBRARY_CREATING(mariadb, mysql_init, KIND_CONNECTION, (void *storage), (storage), NULL)
LIBRARY_CREATING(mariadb, mysql_stmt_init, KIND_STATEMENT, (void *connection), (connection), NULL)
LIBRARY_CREATING(mariadb, mysql_store_result, KIND_RESULT, (void *connection), (connection), NULL)
LIBRARY_CREATING(mariadb, mysql_use_result, KIND_RESULT, (void *connection), (connection), NULL)
LIBRARY_CREATING(mariadb, mysql_stmt_result_metadata, KIND_RESULT, (void *statement), (statement),
                 NULL)
LIBRARY_CREATING(mariadb, mysql_list_processes, KIND_RESULT, (void *connection), (connection), NULL)
LIBRARY_CREATING(mariadb, mysql_list_dbs, KIND_RESULT, (void *connection, const char *like),
                 (connection, like), NULL)
LIBRARY_CREATING(mariadb, mysql_list_tables, KIND_RESULT, (void *connection, const char *like),
                 (connection, like), NULL)
LIBRARY_CREATING(mariadb, mysql_list_fields, KIND_RESULT,
                 (void *connection, const char *table, const char *like), (connection, table, like),
                 NULL)

// The non-blocking calls of both libraries return zero once they are done.
#define STORING_IN_STEPS(function, parameters, arguments)                                         \
    LIBRARY_HOOK(mariadb, int, function, UNWRAP parameters)                                       \
    {                                                                                             \
        struct acquisition acquisition = track_begin_outermost(&mariadb, THIS_CALL, KIND_RESULT); \
        int awaited = REAL(function) arguments;                                                   \
        void *stored = awaited ? NULL : *result;                                                  \
        track_end(acquisition, stored, track_pointer(stored), (struct label){0});                 \
        return awaited;                                                                           \
    }

STORING_IN_STEPS(mysql_store_result_start, (void **result, void *connection), (result, connection))
STORING_IN_STEPS(mysql_store_result_cont, (void **result, void *connection, int ready),
                 (result, connection, ready))
STORING_IN_STEPS(mysql_list_fields_start,
                 (void **result, void *connection, const char *table, const char *like),
                 (result, connection, table, like))
STORING_IN_STEPS(mysql_list_fields_cont, (void **result, void *connection, int ready),
                 (result, connection, ready))
STORING_IN_STEPS(mysql_store_result_nonblocking, (void *connection, void **result),
                 (connection, result))

// Calls whose heap belongs to `handle`. `relabel` is an expression.
#define USING(type, function, parameters, arguments, relabel)                    \
    LIBRARY_HOOK(mariadb, type, function, UNWRAP parameters)                     \
    {                                                                            \
        (relabel);                                                               \
        struct acquisition acquisition = track_begin_use(track_pointer(handle)); \
        type result = REAL(function) arguments;                                  \
        track_end_use(acquisition);                                              \
        return result;                                                           \
    }

// `host` may be a whole connection string.
static __attribute__((noinline)) void name_connection(const void *connection, const char *host,
                                                      unsigned port, const char *database)
{
    char digits[sizeof "4294967295"] = "";
    char *first = &digits[sizeof digits - 1];
    for (; port; port /= 10)
        *--first = (char)('0' + port % 10);
    struct label_text label;
    labels_name_database(&label, "mysql", host && *host ? host : "localhost", first, database);
    track_relabel(track_pointer(connection), labels_of(&label));
}

#define LOGIN_PARAMETERS                                                                          \
    void *handle, const char *host, const char *user, const char *password, const char *database, \
        unsigned port, const char *socket, unsigned long flags
#define LOGIN handle, host, user, password, database, port, socket, flags

USING(void *, mysql_real_connect, (LOGIN_PARAMETERS), (LOGIN),
      name_connection(handle, host, port, database))
USING(int, mysql_real_connect_start, (void **done, LOGIN_PARAMETERS), (done, LOGIN),
      name_connection(handle, host, port, database))
USING(int, mysql_real_connect_nonblocking, (LOGIN_PARAMETERS), (LOGIN),
      name_connection(handle, host, port, database))
USING(void *, mysql_real_connect_dns_srv,
      (void *handle, const char *service, const char *user, const char *password,
       const char *database, unsigned long flags),
      (handle, service, user, password, database, flags),
      name_connection(handle, service, 0, database))

// The length is all ones for terminated text.
static void name_statement(const void *statement, const char *sql, size_t bytes)
{
    track_relabel(track_pointer(statement), track_label(LABEL_SQL_MYSQL, sql, bytes));
}

USING(int, mysql_stmt_prepare, (void *handle, const char *sql, size_t bytes), (handle, sql, bytes),
      name_statement(handle, sql, bytes))
USING(int, mariadb_stmt_execute_direct, (void *handle, const char *sql, size_t bytes),
      (handle, sql, bytes), name_statement(handle, sql, bytes))
USING(int, mysql_stmt_prepare_start, (int *done, void *handle, const char *sql, size_t bytes),
      (done, handle, sql, bytes), name_statement(handle, sql, bytes))
USING(char, mysql_stmt_bind_param, (void *handle, void *binds), (handle, binds), (void)0)
USING(char, mysql_stmt_bind_result, (void *handle, void *binds), (handle, binds), (void)0)
USING(int, mysql_stmt_execute, (void *handle), (handle), (void)0)
USING(int, mysql_stmt_store_result, (void *handle), (handle), (void)0)
USING(char, mysql_stmt_bind_named_param, (void *handle, void *binds, unsigned count, void *names),
      (handle, binds, count, names), (void)0)
USING(int, mysql_stmt_execute_start, (int *done, void *handle), (done, handle), (void)0)
USING(int, mysql_stmt_store_result_start, (int *done, void *handle), (done, handle), (void)0)

#define CONTINUING(function) \
    USING(int, function, (void *done, void *handle, int ready), (done, handle, ready), (void)0)

CONTINUING(mysql_real_connect_cont)
CONTINUING(mysql_stmt_prepare_cont)
CONTINUING(mysql_stmt_execute_cont)
CONTINUING(mysql_stmt_store_result_cont)

// To reconnect, the library closes the live handle and then fills it again.
LIBRARY_HOOK(mariadb, void, mysql_close, void *connection)
{
    if (!hook_called_internally(&mariadb, FRAME))
        track_release(track_pointer(connection));
    REAL(mysql_close)(connection);
}

LIBRARY_HOOK(mariadb, void, mysql_free_result, void *result)
{
    track_release(track_pointer(result));
    REAL(mysql_free_result)(result);
}

#define RELEASING(type, function, parameters, arguments)     \
    LIBRARY_HOOK(mariadb, type, function, UNWRAP parameters) \
    {                                                        \
        track_release(track_pointer(handle));                \
        return REAL(function) arguments;                     \
    }

RELEASING(char, mysql_stmt_close, (void *handle), (handle))
RELEASING(int, mysql_stmt_close_start, (char *done, void *handle), (done, handle))
RELEASING(int, mysql_free_result_start, (void *handle), (handle))
RELEASING(int, mysql_free_result_nonblocking, (void *handle), (handle))
RELEASING(int, mysql_close_start, (void *handle), (handle))
