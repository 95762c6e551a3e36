// libpq's connections, results and named statements. Results outlive their connection.
#include "preload/handles/labels.h"
#include "preload/handles/postgresql/session.h"

enum { CONNECTION_BAD = 1 };
enum { PGRES_COMMAND_OK = 1, PGRES_TUPLES_OK = 2, PGRES_FATAL_ERROR = 7 };

static struct library libpq = {"libpq", "PQconnectdb"};

// These two call a getter of libpq's. An old version may lack it.
static int ask_number(const char *function, const void *object)
{
    int (*getter)(const void *) = hook_find_function(&libpq, function);
    return getter ? getter(object) : 0;
}

static const char *ask_text(const char *function, const void *object)
{
    const char *(*getter)(const void *) = hook_find_function(&libpq, function);
    return getter ? getter(object) : "";
}

// The label comes from libpq's own parsing, and only if that led to a server: a mistyped string
// can put a password in any field.
static __attribute__((noinline)) void end_connecting(struct acquisition acquisition,
                                                     const void *connection)
{
    struct label_text label;
    if (!acquisition.site || ask_number("PQstatus", connection) == CONNECTION_BAD)
        labels_name_database(&label, "postgresql (failed)", NULL, NULL, NULL);
    else
        labels_name_database(&label, "postgresql", ask_text("PQhost", connection),
                             ask_text("PQport", connection), ask_text("PQdb", connection));
    track_end(acquisition, connection, track_pointer(connection), labels_of(&label));
}

// A connection that failed must still be finished.
#define CONNECTING(function, parameters, arguments)                    \
    LIBRARY_HOOK(libpq, void *, function, UNWRAP parameters)           \
    {                                                                  \
        struct acquisition acquisition =                               \
            track_begin_outermost(&libpq, THIS_CALL, KIND_CONNECTION); \
        void *connection = REAL(function) arguments;                   \
        end_connecting(acquisition, connection);                       \
        return connection;                                             \
    }

CONNECTING(PQconnectdb, (const char *options), (options))
CONNECTING(PQconnectStart, (const char *options), (options))
CONNECTING(PQconnectdbParams, (void *keys, void *values, int expand), (keys, values, expand))
CONNECTING(PQconnectStartParams, (void *keys, void *values, int expand), (keys, values, expand))
CONNECTING(PQsetdbLogin,
           (char *host, char *port, char *options, char *tty, char *name, char *user, char *secret),
           (host, port, options, tty, name, user, secret))

LIBRARY_HOOK(libpq, void, PQfinish, void *connection)
{
    session_end(connection);
    track_release(track_pointer(connection));
    REAL(PQfinish)(connection);
}

LIBRARY_HOOK(libpq, void, PQreset, void *connection)
{
    session_end(connection);
    REAL(PQreset)(connection);
}

LIBRARY_HOOK(libpq, int, PQresetStart, void *connection)
{
    session_end(connection);
    return REAL(PQresetStart)(connection);
}

// What a call asks of the server: to run `sql`, or, given a `name`, to prepare `sql` under it or
// close the statement. The unnamed statement cannot accumulate.
struct request {
    const char *sql;
    const char *name;
};

static void begin_query(struct call call, const void *connection, struct request request)
{
    static const char *const tags[] = {
        [COMMAND_PREPARE] = "PREPARE",
        [COMMAND_DEALLOCATE] = "DEALLOCATE",
        [COMMAND_DEALLOCATE_ALL] = "DEALLOCATE ALL",
        [COMMAND_DISCARD_ALL] = "DISCARD ALL",
    };
    session_begin_query(connection, ask_number("PQpipelineStatus", connection));
    struct command command;
    if (request.name && *request.name) {
        command = (struct command){request.sql ? COMMAND_PREPARE : COMMAND_DEALLOCATE,
                                   commands_name_key(request.name), request.sql, SIZE_MAX};
        session_expect(connection, call, &command, "");
    }
    struct command_text text = {request.sql};
    while (!request.name && request.sql && commands_next(&text, &command))
        session_expect(connection, call, &command, tags[command.type]);
}

// Returns whether the result tells of success.
static bool read_result(const void *connection, const void *result)
{
    int status = ask_number("PQresultStatus", result);
    if (status == PGRES_COMMAND_OK)
        session_confirm(connection, ask_text("PQcmdStatus", result));
    else if (status == PGRES_FATAL_ERROR && ask_number("PQstatus", connection) == CONNECTION_BAD)
        session_end(connection);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}

// Each request has a call that waits for its last result, and one that only sends it. The first
// kind is refused in a pipeline.
#define REQUESTING(waiting, sending, parameters, arguments, ...)                                \
    LIBRARY_HOOK(libpq, void *, waiting, void *connection, UNWRAP parameters)                   \
    {                                                                                           \
        struct request request = {__VA_ARGS__};                                                 \
        struct acquisition acquisition = track_begin_outermost(&libpq, THIS_CALL, KIND_RESULT); \
        bool followed = acquisition.site && !ask_number("PQpipelineStatus", connection);        \
        if (followed)                                                                           \
            begin_query(THIS_CALL, connection, request);                                        \
        void *result = REAL(waiting)(connection, UNWRAP arguments);                             \
        if (followed)                                                                           \
            session_end_query(connection, read_result(connection, result));                     \
        track_end(acquisition, result, track_pointer(result),                                   \
                  track_label(LABEL_SQL_POSTGRESQL, request.sql, SIZE_MAX));                    \
        return result;                                                                          \
    }                                                                                           \
    LIBRARY_HOOK(libpq, int, sending, void *connection, UNWRAP parameters)                      \
    {                                                                                           \
        int sent = REAL(sending)(connection, UNWRAP arguments);                                 \
        if (sent && track_is_outermost(&libpq, THIS_CALL))                                      \
            begin_query(THIS_CALL, connection, (struct request){__VA_ARGS__});                  \
        return sent;                                                                            \
    }

#define VALUE_PARAMETERS const void *values, const int *lengths, const int *formats, int format
#define VALUES values, lengths, formats, format

REQUESTING(PQexec, PQsendQuery, (const char *sql), (sql), sql)
REQUESTING(PQexecParams, PQsendQueryParams,
           (const char *sql, int count, const void *types, VALUE_PARAMETERS),
           (sql, count, types, VALUES), sql)
REQUESTING(PQprepare, PQsendPrepare,
           (const char *name, const char *sql, int count, const void *types),
           (name, sql, count, types), sql, name)
REQUESTING(PQclosePrepared, PQsendClosePrepared, (const char *name), (name), NULL, name)
REQUESTING(PQexecPrepared, PQsendQueryPrepared, (const char *name, int count, VALUE_PARAMETERS),
           (name, count, VALUES), NULL)
REQUESTING(PQdescribePrepared, PQsendDescribePrepared, (const char *name), (name), NULL)
REQUESTING(PQdescribePortal, PQsendDescribePortal, (const char *name), (name), NULL)
REQUESTING(PQclosePortal, PQsendClosePortal, (const char *name), (name), NULL)

// PQexec's own calls show which commands succeeded before one that failed.
LIBRARY_HOOK(libpq, void *, PQgetResult, void *connection)
{
    struct acquisition acquisition = track_begin_outermost(&libpq, THIS_CALL, KIND_RESULT);
    void *result = REAL(PQgetResult)(connection);
    if (result)
        read_result(connection, result);
    else if (acquisition.site)
        session_end_query(connection, false);
    track_end(acquisition, result, track_pointer(result), (struct label){0});
    return result;
}

LIBRARY_CREATING(libpq, PQmakeEmptyPGresult, KIND_RESULT, (void *connection, int status),
                 (connection, status), NULL)
LIBRARY_CREATING(libpq, PQcopyResult, KIND_RESULT, (const void *original, int flags),
                 (original, flags), NULL)
LIBRARY_CREATING(libpq, PQfn, KIND_RESULT,
                 (void *connection, int id, int *out, int *bytes, int is_int, const void *values,
                  int count),
                 (connection, id, out, bytes, is_int, values, count), NULL)

LIBRARY_HOOK(libpq, void, PQclear, void *result)
{
    track_release(track_pointer(result));
    REAL(PQclear)(result);
}
