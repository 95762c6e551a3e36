// SQLite's connections and prepared statements. Those that it makes for itself, as sqlite3_exec
// and FTS5 do, are left out: it finalizes some of them out of sight.
#include "preload/handles/labels.h"
#include "preload/handles/visit.h"

#include <string.h>
#include <uchar.h>

enum { SQLITE_OK = 0 };

static struct library sqlite = {"SQLite", "sqlite3_prepare_v2"};

// The query of a URI may hold an encryption key.
static struct label name_path(const char *path)
{
    bool is_uri = path && strncmp(path, "file:", strlen("file:")) == 0;
    return track_label(LABEL_TEXT, path, is_uri ? strcspn(path, "?") : SIZE_MAX);
}

static void end_opening8(struct acquisition acquisition, const void *connection, const char *path)
{
    track_end(acquisition, connection, track_pointer(connection), name_path(path));
}

static void end_opening16(struct acquisition acquisition, const void *connection,
                          const char16_t *path)
{
    struct label_text narrowed = {0};
    labels_narrow(&narrowed, path, sizeof narrowed.text - 1);
    end_opening8(acquisition, connection, narrowed.text);
}

ALWAYS_INLINE void end_preparing8(struct acquisition acquisition, const void *statement,
                                  const char *sql, size_t length)
{
    track_end(acquisition, statement, track_pointer(statement),
              (struct label){LABEL_SQL, sql, length});
}

static void end_preparing16(struct acquisition acquisition, const void *statement,
                            const char16_t *sql, size_t length)
{
    struct label_text narrowed;
    labels_narrow(&narrowed, sql, length);
    end_preparing8(acquisition, statement, narrowed.text, narrowed.bytes);
}

// A failed open still yields a connection, which must be closed.
#define OPENING(function, character, end, parameters, arguments)                  \
    LIBRARY_HOOK(sqlite, int, function, const character *path, UNWRAP parameters) \
    {                                                                             \
        struct acquisition acquisition =                                          \
            track_begin_outermost(&sqlite, THIS_CALL, KIND_CONNECTION);           \
        int result = REAL(function)(path, UNWRAP arguments);                      \
        end(acquisition, connection ? *connection : NULL, path);                  \
        return result;                                                            \
    }

OPENING(sqlite3_open, char, end_opening8, (void **connection), (connection))
OPENING(sqlite3_open16, char16_t, end_opening16, (void **connection), (connection))
OPENING(sqlite3_open_v2, char, end_opening8, (void **connection, int flags, const char *vfs),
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
        end(acquisition, prepared ? *statement : NULL, sql, prepared ? (size_t)(*tail - sql) : 0); \
        return result;                                                                             \
    }

PREPARING(sqlite3_prepare, char, end_preparing8, (int bytes), (bytes))
PREPARING(sqlite3_prepare_v2, char, end_preparing8, (int bytes), (bytes))
PREPARING(sqlite3_prepare_v3, char, end_preparing8, (int bytes, unsigned flags), (bytes, flags))
PREPARING(sqlite3_prepare16, char16_t, end_preparing16, (int bytes), (bytes))
PREPARING(sqlite3_prepare16_v2, char16_t, end_preparing16, (int bytes), (bytes))
PREPARING(sqlite3_prepare16_v3, char16_t, end_preparing16, (int bytes, unsigned flags),
          (bytes, flags))

// A statement keeps its parameters, cursors and converted columns. All these take only integers
// and pointers, and a function ignores those that it does not take.
#define VISITING(function)                                                                      \
    LIBRARY_HOOK(sqlite, long, function, void *statement, long second, long third, long fourth, \
                 long fifth, long sixth)                                                        \
    {                                                                                           \
        struct visit outer = visit_begin(THIS_CALL, statement);                                 \
        long result = REAL(function)(statement, second, third, fourth, fifth, sixth);           \
        visit_end(outer);                                                                       \
        return result;                                                                          \
    }

VISITING(sqlite3_step)
VISITING(sqlite3_bind_text)
VISITING(sqlite3_bind_text16)
VISITING(sqlite3_bind_text64)
VISITING(sqlite3_bind_blob)
VISITING(sqlite3_bind_blob64)
VISITING(sqlite3_column_text)
VISITING(sqlite3_column_text16)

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
