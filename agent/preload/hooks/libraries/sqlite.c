// SQLite's connections, statements, blobs, backups and tables of results. Those that it makes for
// itself, as sqlite3_exec and FTS5 do, are left out: it finalizes some of them out of sight.
#include "preload/handles/labels.h"
#include "preload/handles/lingering.h"
#include "preload/handles/visit.h"

#include <string.h>
#include <uchar.h>

enum { SQLITE_OK = 0 };

static struct library sqlite = {"SQLite", "sqlite3_prepare_v2"};

// The query of a URI may hold an encryption key. What could not be opened may be no path at all,
// but another database's connection string.
static struct label name_path(const char *path, bool opened)
{
    bool is_uri = path && strncmp(path, "file:", strlen("file:")) == 0;
    size_t bytes = is_uri ? strcspn(path, "?#") : SIZE_MAX;
    return track_label(LABEL_TEXT, path,
                       opened || (path && labels_is_plain(path, bytes, "")) ? bytes : 0);
}

static void end_opening8(struct acquisition acquisition, const void *connection, const char *path,
                         bool opened)
{
    track_end(acquisition, connection, track_pointer(connection), name_path(path, opened));
}

static void end_opening16(struct acquisition acquisition, const void *connection,
                          const char16_t *path, bool opened)
{
    struct label_text narrowed = {0};
    labels_narrow(&narrowed, path, sizeof narrowed.text - 1);
    end_opening8(acquisition, connection, narrowed.text, opened);
}

ALWAYS_INLINE void end_preparing8(struct acquisition acquisition, const void *statement,
                                  const char *sql, size_t length)
{
    track_end(acquisition, statement, track_pointer(statement),
              (struct label){LABEL_SQL_SQLITE, sql, length});
}

static void end_preparing16(struct acquisition acquisition, const void *statement,
                            const char16_t *sql, size_t length)
{
    struct label_text narrowed;
    labels_narrow(&narrowed, sql, length);
    end_preparing8(acquisition, statement, narrowed.text, narrowed.bytes);
}

// A failed open still yields a connection, which must be closed.
#define OPENING(function, character, end, parameters, arguments)                      \
    LIBRARY_HOOK(sqlite, int, function, const character *path, UNWRAP parameters)     \
    {                                                                                 \
        struct acquisition acquisition =                                              \
            track_begin_outermost(&sqlite, THIS_CALL, KIND_CONNECTION);               \
        int result = REAL(function)(path, UNWRAP arguments);                          \
        end(acquisition, connection ? *connection : NULL, path, result == SQLITE_OK); \
        return result;                                                                \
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

// An open blob is a statement inside SQLite.
LIBRARY_HOOK(sqlite, int, sqlite3_blob_open, void *connection, const char *database,
             const char *table, const char *column, int64_t row, int flags, void **blob)
{
    struct acquisition acquisition = track_begin_outermost(&sqlite, THIS_CALL, KIND_STATEMENT);
    int result = REAL(sqlite3_blob_open)(connection, database, table, column, row, flags, blob);
    void *opened = acquisition.site && result == SQLITE_OK ? *blob : NULL;
    struct label_text label;
    label.bytes = 0;
    const char *const parts[] = {"blob ", table, ".", column};
    for (size_t i = 0; opened && i < COUNT_OF(parts); i++)
        labels_append(&label, parts[i], SIZE_MAX);
    track_end(acquisition, opened, track_pointer(opened), labels_of(&label));
    if (opened)
        lingering_depend(opened, connection);
    return result;
}

// Like a statement, it keeps its source from being closed.
LIBRARY_HOOK(sqlite, void *, sqlite3_backup_init, void *target, const char *target_name,
             void *source, const char *source_name)
{
    struct acquisition acquisition = track_begin_outermost(&sqlite, THIS_CALL, KIND_STATEMENT);
    void *backup = REAL(sqlite3_backup_init)(target, target_name, source, source_name);
    track_end(acquisition, backup, track_pointer(backup),
              track_label(LABEL_TEXT, "backup", SIZE_MAX));
    if (backup)
        lingering_depend(backup, source);
    return backup;
}

// Each frees its handle even when it returns an error.
#define FINISHING(function)                           \
    LIBRARY_HOOK(sqlite, int, function, void *handle) \
    {                                                 \
        lingering_release(handle);                    \
        return REAL(function)(handle);                \
    }

FINISHING(sqlite3_finalize)
FINISHING(sqlite3_blob_close)
FINISHING(sqlite3_backup_finish)

LIBRARY_HOOK(sqlite, int, sqlite3_get_table, void *connection, const char *sql, void **table,
             int *rows, int *columns, char **error)
{
    struct acquisition acquisition = track_begin_outermost(&sqlite, THIS_CALL, KIND_RESULT);
    int result = REAL(sqlite3_get_table)(connection, sql, table, rows, columns, error);
    void *filled = result == SQLITE_OK ? *table : NULL;
    track_end(acquisition, filled, track_pointer(filled),
              track_label(LABEL_SQL_SQLITE, filled ? sql : NULL, SIZE_MAX));
    return result;
}

LIBRARY_HOOK(sqlite, void, sqlite3_free_table, void *table)
{
    track_release(track_pointer(table));
    REAL(sqlite3_free_table)(table);
}

// It refuses while statements live.
LIBRARY_HOOK(sqlite, int, sqlite3_close, void *connection)
{
    struct handle *handle = track_begin_release(track_pointer(connection));
    int result = REAL(sqlite3_close)(connection);
    track_end_release(handle, result == SQLITE_OK);
    return result;
}

// A build without threads has no mutexes.
static void find_dependants(void *connection)
{
    void *(*next)(void *, void *) = hook_find_function(&sqlite, "sqlite3_next_stmt");
    void *(*mutex_of)(void *) = hook_find_function(&sqlite, "sqlite3_db_mutex");
    void (*enter)(void *) = hook_find_function(&sqlite, "sqlite3_mutex_enter");
    void (*leave)(void *) = hook_find_function(&sqlite, "sqlite3_mutex_leave");
    void *mutex = mutex_of && enter && leave ? mutex_of(connection) : NULL;
    if (mutex)
        enter(mutex);
    for (void *statement = NULL; next && (statement = next(connection, statement));)
        lingering_depend(statement, connection);
    if (mutex)
        leave(mutex);
}

// The connection keeps its files and its cache until its last statement is finalized.
LIBRARY_HOOK(sqlite, int, sqlite3_close_v2, void *connection)
{
    if (lingering_is_open(connection))
        find_dependants(connection);
    lingering_close(connection);
    return REAL(sqlite3_close_v2)(connection);
}
