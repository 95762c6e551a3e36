// SQLite's connections and prepared statements. Those that it makes for itself, as sqlite3_exec
// and FTS5 do, are left out: it finalizes some of them out of sight.
#include "preload/handles/labels.h"

#include <string.h>
#include <uchar.h>

enum { SQLITE_OK = 0 };

static struct library sqlite = {"SQLite", "sqlite3_prepare_v2"};

// A negative `bytes` means that the text is terminated.
static void end_utf8(struct acquisition acquisition, void *const *handle,
                     enum ledger_label_format format, const char *text, long bytes)
{
    bool acquired = handle && *handle;
    // The query of a URI may hold an encryption key.
    if (acquired && format == LABEL_TEXT && text && strncmp(text, "file:", strlen("file:")) == 0) {
        const char *query = memchr(text, '?', strnlen(text, (size_t)bytes));
        bytes = query ? query - text : bytes;
    }
    track_end(acquisition, acquired, track_pointer(acquired ? *handle : NULL),
              track_label(format, acquired ? text : NULL, (size_t)bytes));
}

static void end_utf16(struct acquisition acquisition, void *const *handle,
                      enum ledger_label_format format, const char16_t *text, long bytes)
{
    struct label_text narrowed;
    labels_narrow(&narrowed, text, (size_t)bytes / 2);
    end_utf8(acquisition, handle, format, narrowed.text, (long)narrowed.bytes);
}

// A failed open still yields a connection, which must be closed.
#define OPENING(function, character, end, parameters, arguments)                  \
    LIBRARY_HOOK(sqlite, int, function, const character *path, UNWRAP parameters) \
    {                                                                             \
        struct acquisition acquisition =                                          \
            track_begin_outermost(&sqlite, THIS_CALL, KIND_CONNECTION);           \
        int result = REAL(function)(path, UNWRAP arguments);                      \
        end(acquisition, connection, LABEL_TEXT, path, -1);                       \
        return result;                                                            \
    }

OPENING(sqlite3_open, char, end_utf8, (void **connection), (connection))
OPENING(sqlite3_open16, char16_t, end_utf16, (void **connection), (connection))
OPENING(sqlite3_open_v2, char, end_utf8, (void **connection, int flags, const char *vfs),
        (connection, flags, vfs))

// Only the first statement of the text is prepared, and `tail` says where it ends.
#define PREPARING(function, character, end, parameters, arguments)                                 \
    LIBRARY_HOOK(sqlite, int, function, void *connection, const character *sql, UNWRAP parameters, \
                 void **statement, const character **tail)                                         \
    {                                                                                              \
        const character *unwanted = NULL;                                                          \
        tail = tail ? tail : &unwanted;                                                            \
        struct acquisition acquisition =                                                           \
            track_begin_outermost(&sqlite, THIS_CALL, KIND_STATEMENT);                             \
        int result = REAL(function)(connection, sql, UNWRAP arguments, statement, tail);           \
        bool prepared = result == SQLITE_OK;                                                       \
        end(acquisition, prepared ? statement : NULL, LABEL_SQL, sql,                              \
            prepared ? (const char *)*tail - (const char *)sql : 0);                               \
        return result;                                                                             \
    }

PREPARING(sqlite3_prepare, char, end_utf8, (int bytes), (bytes))
PREPARING(sqlite3_prepare_v2, char, end_utf8, (int bytes), (bytes))
PREPARING(sqlite3_prepare_v3, char, end_utf8, (int bytes, unsigned flags), (bytes, flags))
PREPARING(sqlite3_prepare16, char16_t, end_utf16, (int bytes), (bytes))
PREPARING(sqlite3_prepare16_v2, char16_t, end_utf16, (int bytes), (bytes))
PREPARING(sqlite3_prepare16_v3, char16_t, end_utf16, (int bytes, unsigned flags), (bytes, flags))

// It frees the statement even when it returns an error.
LIBRARY_HOOK(sqlite, int, sqlite3_finalize, void *statement)
{
    track_release(track_pointer(statement));
    return REAL(sqlite3_finalize)(statement);
}

// sqlite3_close refuses while statements live. Neither finalizes them.
#define CLOSING(function)                                                       \
    LIBRARY_HOOK(sqlite, int, function, void *connection)                       \
    {                                                                           \
        struct handle *handle = track_begin_release(track_pointer(connection)); \
        int result = REAL(function)(connection);                                \
        track_end_release(handle, result == SQLITE_OK);                         \
        return result;                                                          \
    }

CLOSING(sqlite3_close)
CLOSING(sqlite3_close_v2)
