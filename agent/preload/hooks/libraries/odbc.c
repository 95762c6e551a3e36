// Connections and statements of unixODBC's driver manager. Drivers export the same names and are
// left alone, as is whatever they acquire from their own libraries on a handle's behalf.
#include "preload/handles/labels.h"

#include <string.h>

enum { SQL_HANDLE_DBC = 2, SQL_HANDLE_STMT = 3, SQL_DROP = 1 };

static struct library odbc = {"ODBC", "SQLAllocHandle", .file_name = "libodbc.so"};

// A driver may make handles of its own library in any call.
static struct acquisition begin_use(const void *handle)
{
    return track_hide_inner(track_begin_use(track_pointer(handle)));
}

static bool succeeded(short result)
{
    return result == 0 || result == 1;
}

static struct acquisition begin(struct call call, short type, const void *parent)
{
    if (type != SQL_HANDLE_DBC && type != SQL_HANDLE_STMT)
        return (struct acquisition){0};
    struct acquisition acquisition = track_begin_outermost(
        &odbc, call, type == SQL_HANDLE_DBC ? KIND_CONNECTION : KIND_STATEMENT);
    acquisition.group = type == SQL_HANDLE_STMT ? track_key(parent) : 0;
    return track_hide_inner(acquisition);
}

#define ALLOCATING(function, parameters, arguments, type)                               \
    LIBRARY_HOOK(odbc, short, function, UNWRAP parameters, void **handle)               \
    {                                                                                   \
        struct acquisition acquisition = begin(THIS_CALL, type, parent);                \
        short result = REAL(function)(UNWRAP arguments, handle);                        \
        void *allocated = succeeded(result) ? *handle : NULL;                           \
        track_end(acquisition, allocated, track_pointer(allocated), (struct label){0}); \
        return result;                                                                  \
    }

ALLOCATING(SQLAllocHandle, (short type, void *parent), (type, parent), type)
ALLOCATING(SQLAllocHandleStd, (short type, void *parent), (type, parent), type)
ALLOCATING(SQLAllocConnect, (void *parent), (parent), SQL_HANDLE_DBC)
ALLOCATING(SQLAllocStmt, (void *parent), (parent), SQL_HANDLE_STMT)

#define FREEING(function, parameters, arguments, frees)                                       \
    LIBRARY_HOOK(odbc, short, function, UNWRAP parameters)                                    \
    {                                                                                         \
        struct acquisition acquisition = begin_use(pointer);                                  \
        struct handle *handle = (frees) ? track_begin_release(track_pointer(pointer)) : NULL; \
        short result = REAL(function) arguments;                                              \
        track_end_use(acquisition);                                                           \
        track_end_release(handle, succeeded(result));                                         \
        return result;                                                                        \
    }

FREEING(SQLFreeHandle, (short type, void *pointer), (type, pointer), true)
FREEING(SQLFreeConnect, (void *pointer), (pointer), true)
FREEING(SQLFreeStmt, (void *pointer, unsigned short how), (pointer, how), how == SQL_DROP)

LIBRARY_HOOK(odbc, short, SQLDisconnect, void *connection)
{
    short result = REAL(SQLDisconnect)(connection);
    if (succeeded(result))
        track_release_group(FAMILY_POINTER, track_key(connection));
    return result;
}

static void name_statement(const void *statement, const char *sql, size_t limit)
{
    track_relabel(track_pointer(statement), track_label(LABEL_SQL, sql, limit));
}

static void name_source(const void *connection, const char *source, size_t limit)
{
    struct label_text name = {0};
    labels_append(&name, source, limit < sizeof name.text ? limit : sizeof name.text - 1);
    struct label_text label;
    labels_name_database(&label, "odbc", name.text, NULL, NULL);
    track_relabel(track_pointer(connection), labels_of(&label));
}

static bool is_harmless_attribute(const char *text, size_t bytes)
{
    static const char *const keys[] = {"DSN=", "DRIVER=", "SERVER=", "PORT=", "DATABASE="};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t length = strlen(keys[i]);
        if (bytes > length && strncasecmp(text, keys[i], length) == 0) {
            // A brace that is still open hides the semicolon.
            bool is_braced = text[length] == '{' && text[bytes - 1] == '}';
            return labels_is_plain(text + length + is_braced, bytes - length - (is_braced ? 2 : 0),
                                   "()\\");
        }
    }
    return false;
}

// Drivers differ in how they quote values, so nothing is taken from beyond a quoted one that is
// not itself harmless.
static void name_attributes(const void *connection, const char *text, size_t limit)
{
    struct label_text label = {0};
    labels_append(&label, "odbc", SIZE_MAX);
    size_t bytes = track_label(LABEL_TEXT, text, limit).bytes;
    for (size_t start = 0, end = 0; start < bytes; start = end + 1) {
        while (start < bytes && text[start] == ' ')
            start++;
        bool quoted = false;
        for (end = start; end < bytes && text[end] != ';'; end++)
            quoted |= strchr("{\"'", text[end]) != NULL;
        if (is_harmless_attribute(text + start, end - start)) {
            labels_append(&label, " ", 1);
            labels_append(&label, text + start, end - start);
        } else if (quoted) {
            break;
        }
    }
    track_relabel(track_pointer(connection), labels_of(&label));
}

typedef void namer(const void *handle, const char *text, size_t limit);

static __attribute__((noinline)) void name_wide(namer *name, const void *handle,
                                                const char16_t *text, size_t limit)
{
    struct label_text narrowed;
    labels_narrow(&narrowed, text, limit);
    name(handle, narrowed.text, narrowed.bytes);
}

#define USING(function, parameters, arguments, relabel)     \
    LIBRARY_HOOK(odbc, short, function, UNWRAP parameters)  \
    {                                                       \
        struct acquisition acquisition = begin_use(handle); \
        short result = REAL(function) arguments;            \
        track_end_use(acquisition);                         \
        if (result >= 0)                                    \
            (relabel);                                      \
        return result;                                      \
    }

// A negative length means that the text is terminated.
#define NAMING(function, parameters, arguments, name)                          \
    USING(function, parameters, arguments, name(handle, text, (size_t)length)) \
    USING(function##W, parameters, arguments, name_wide(name, handle, text, (size_t)length))

NAMING(SQLPrepare, (void *handle, const void *text, int length), (handle, text, length),
       name_statement)
NAMING(SQLExecDirect, (void *handle, const void *text, int length), (handle, text, length),
       name_statement)
NAMING(SQLConnect,
       (void *handle, const void *text, short length, const void *user, short user_length,
        const void *password, short password_length),
       (handle, text, length, user, user_length, password, password_length), name_source)
NAMING(SQLDriverConnect,
       (void *handle, void *window, const void *text, short length, void *out, short room,
        short *out_length, unsigned short completion),
       (handle, window, text, length, out, room, out_length, completion), name_attributes)
NAMING(SQLBrowseConnect,
       (void *handle, const void *text, short length, void *out, short room, short *out_length),
       (handle, text, length, out, room, out_length), name_attributes)

// The other calls that may reach the server. All their parameters are integers and pointers, and a
// function ignores the registers that it does not take.
#define PARAMETERS_6 void *handle, long b, long c, long d, long e, long f
#define PARAMETERS_7 PARAMETERS_6, long g
#define PARAMETERS_9 PARAMETERS_7, long h, long i
#define PARAMETERS_10 PARAMETERS_9, long j
#define PARAMETERS_13 PARAMETERS_10, long k, long l, long m
#define ARGUMENTS_6 handle, b, c, d, e, f
#define ARGUMENTS_7 ARGUMENTS_6, g
#define ARGUMENTS_9 ARGUMENTS_7, h, i
#define ARGUMENTS_10 ARGUMENTS_9, j
#define ARGUMENTS_13 ARGUMENTS_10, k, l, m
#define PASSING(function, count) USING(function, (PARAMETERS_##count), (ARGUMENTS_##count), (void)0)
#define PASSING_TEXT(function, count) PASSING(function, count) PASSING(function##W, count)

PASSING(SQLBulkOperations, 6)
PASSING(SQLCloseCursor, 6)
PASSING(SQLDescribeParam, 6)
PASSING(SQLExecute, 6)
PASSING(SQLExtendedFetch, 6)
PASSING(SQLFetch, 6)
PASSING(SQLFetchScroll, 6)
PASSING(SQLMoreResults, 6)
PASSING(SQLNumParams, 6)
PASSING(SQLNumResultCols, 6)
PASSING(SQLParamData, 6)
PASSING(SQLPutData, 6)
PASSING(SQLSetPos, 6)
PASSING_TEXT(SQLColAttribute, 7)
PASSING_TEXT(SQLColAttributes, 7)
PASSING_TEXT(SQLColumnPrivileges, 9)
PASSING_TEXT(SQLColumns, 9)
PASSING_TEXT(SQLDescribeCol, 9)
PASSING_TEXT(SQLForeignKeys, 13)
PASSING_TEXT(SQLGetTypeInfo, 6)
PASSING_TEXT(SQLPrimaryKeys, 7)
PASSING_TEXT(SQLProcedureColumns, 9)
PASSING_TEXT(SQLProcedures, 7)
PASSING_TEXT(SQLSpecialColumns, 10)
PASSING_TEXT(SQLStatistics, 9)
PASSING_TEXT(SQLTablePrivileges, 7)
PASSING_TEXT(SQLTables, 9)
