// One recording: its connection, its transactions and whether its recorders live.
#include "model/private.h"

#include "schema/upgrade.h"
#include "support/client.h"
#include "support/presence.h"
#include "support/proc.h"

#include <string.h>
#include <sys/stat.h>

enum {
    RECORDER_TIMEOUT_MS = 3000,
    PROBE_INTERVAL_US = 500000,
};

char *column_copy(sqlite3_stmt *row, int column, const char *otherwise)
{
    const char *text = sql_column_text(row, column);
    return text ? g_utf8_make_valid(text, -1) : g_strdup(otherwise);
}

const char *column_shared(struct model *model, sqlite3_stmt *row, int column)
{
    const char *text = sql_column_text(row, column);
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(model->texts, valid ? valid : text);
}

int64_t column_figure(sqlite3_stmt *row, int column)
{
    int64_t figure = sql_column_known(row, column);
    return CLAMP(figure, UNKNOWN, INT64_C(1) << 58);
}

GArray *array_new_clearing(size_t item_bytes, void (*clear)(void *item))
{
    GArray *array = g_array_new(false, true, item_bytes);
    g_array_set_clear_func(array, clear);
    return array;
}

static void disconnect(struct source *source)
{
    g_queue_remove(&source->model->connected, source);
    g_clear_pointer(&source->recording, recording_close);
    g_clear_pointer(&source->frames, g_hash_table_unref);
    source->data_version = UNKNOWN;
}

static bool is_file_of(const struct source *source, const struct stat *status)
{
    return status->st_dev == source->device && status->st_ino == source->inode;
}

static bool ensure_connected(struct source *source, GError **error)
{
    GQueue *connected = &source->model->connected;
    if (source->recording) {
        g_queue_remove(connected, source);
        g_queue_push_head(connected, source);
        return true;
    }
    struct stat status = {0};
    if (stat(source->path, &status) == 0 && source->inode && !is_file_of(source, &status))
        return fail_with(error, "%s was replaced while it was being read; try again", source->path);
    if (connected->length >= MAX_CONNECTIONS)
        disconnect(g_queue_peek_tail(connected));
    source->recording = recording_open(source->path, RECORDING_READ, error);
    if (!source->recording)
        return false;
    source->device = status.st_dev;
    source->inode = status.st_ino;
    source->frames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_queue_push_head(connected, source);
    return true;
}

struct recording *source_begin(struct source *source, GError **error)
{
    if (source->transactions == 0) {
        if (!ensure_connected(source, error))
            return NULL;
        sql_run(source->recording, "BEGIN");
        upgrade_refresh(source->recording);
    }
    source->transactions++;
    return source->recording;
}

bool source_end(struct source *source, GError **error)
{
    if (--source->transactions > 0)
        return true; // A failure stays for the outermost reader to report.
    bool sound = recording_check(source->recording, error);
    if (sound)
        sql_run(source->recording, "COMMIT");
    else
        disconnect(source); // That also ends any statement that was left half way.
    return sound;
}

GError **source_late_error(const struct source *source)
{
    return source->model->failure ? NULL : &source->model->failure;
}

void source_damaged(struct source *source, const char *part)
{
    if (!source->recording->failure)
        fail_with(&source->recording->failure,
                  "cannot read %s: %s is damaged; copy the recording again", source->path, part);
}

static bool is_alive(const struct source *source, const char *control)
{
    return client_recorder_alive(control) || presence_seen(source->path, control);
}

// A copy of a live recording names a recorder that is alive, but that no longer writes to it.
static enum recorder_state greet(const struct source *source, const char *control)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path =
        client_request(control, (struct control_request){.type = REQUEST_RECORDING}, NULL,
                       RECORDER_TIMEOUT_MS, &error);
    if (path)
        g_free(client_request(control, (struct control_request){.type = REQUEST_OBSERVE}, NULL,
                              RECORDER_TIMEOUT_MS, &error));
    struct stat status;
    if (path && stat(path, &status) == 0 && !is_file_of(source, &status))
        return RECORDER_GONE;
    if (!client_recorder_alive(control)) // It may be in another network namespace.
        return presence_seen(source->path, control) ? RECORDER_ALIVE : RECORDER_GONE;
    return error ? RECORDER_SILENT : RECORDER_ALIVE;
}

static gboolean has_closed(void *run, void *state, void *open_runs)
{
    return GPOINTER_TO_INT(state) != RECORDER_GONE && !g_hash_table_contains(open_runs, run);
}

// This must come before the processes are read: a recorder that ends in between has by then
// recorded how they ended. Returns whether anything changed.
static bool probe_recorders(struct source *source, bool first)
{
    g_autoptr(GHashTable) controls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    // A recorder closes its run whenever nothing is running, and opens it again for a late child.
    int64_t lately = first ? g_get_real_time() - G_TIME_SPAN_MINUTE : INT64_MAX;
    // A standing recorder keeps its name when it restarts, but not the processes that it watched.
    // Under ProcSubset=pid, either side may not know which boot this is.
    sqlite3_stmt *row = sql_query(source->recording,
                                  "SELECT id, control FROM run"
                                  " WHERE (ended_at IS NULL OR ended_at > ?1)"
                                  " AND (boot_id = ?2 OR '' IN (boot_id, ?2))"
                                  " AND id IN (SELECT max(id) FROM run GROUP BY control)",
                                  sql_int(lately), sql_text(proc_boot_id()));
    while (sql_next(source->recording, row))
        g_hash_table_insert(controls, GINT_TO_POINTER(sqlite3_column_int(row, 0)),
                            column_copy(row, 1, ""));

    bool changed = g_hash_table_foreach_remove(source->recorders, has_closed, controls) > 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, controls);
    for (void *run, *control; g_hash_table_iter_next(&iterator, &run, &control);) {
        enum recorder_state before = GPOINTER_TO_INT(g_hash_table_lookup(source->recorders, run));
        enum recorder_state now = before;
        if (first)
            now = greet(source, control);
        else if (before != RECORDER_GONE && !is_alive(source, control))
            now = RECORDER_GONE;
        else if (before == RECORDER_UNPROBED)
            now = RECORDER_ALIVE;
        g_hash_table_insert(source->recorders, run, GINT_TO_POINTER(now));
        changed |= now != before;
    }
    source->probed_at = g_get_monotonic_time();
    return changed;
}

enum recorder_state source_recorder(struct source *source, int64_t run)
{
    if (!g_hash_table_contains(source->recorders, GINT_TO_POINTER(run)))
        probe_recorders(source, false); // It may have started since the last probe.
    enum recorder_state state =
        GPOINTER_TO_INT(g_hash_table_lookup(source->recorders, GINT_TO_POINTER(run)));
    return state == RECORDER_UNPROBED ? RECORDER_GONE : state;
}

// Names are stored a little after their frames. Returns whether any that were missing have come.
static bool forget_outdated_frames(struct source *source)
{
    GHashTableIter walk;
    g_hash_table_iter_init(&walk, source->frames);
    for (void *id, *frames; g_hash_table_iter_next(&walk, &id, &frames);) {
        const struct frame *frame = *(const struct frame **)frames;
        if (frame && !frame->file &&
            sql_number(source->recording,
                       "SELECT 1 FROM symbol WHERE frame = ? AND depth = 0 AND (file NOT NULL OR"
                       " (function NOT NULL AND ?))",
                       sql_int(GPOINTER_TO_INT(id)), sql_int(!frame->function))) {
            g_hash_table_remove_all(source->frames);
            return true;
        }
    }
    return false;
}

bool source_update(struct source *source, bool force, bool *changed, GError **error)
{
    if (!ensure_connected(source, error))
        return false;
    if (g_get_monotonic_time() - source->probed_at > PROBE_INTERVAL_US)
        force |= probe_recorders(source, false);
    struct recording *recording = source_begin(source, error);
    int64_t version = sql_number(recording, "PRAGMA data_version");
    bool renamed = version != source->data_version && forget_outdated_frames(source);
    for (guint i = 0; renamed && i < source->in_order->len; i++)
        ((struct process *)source->in_order->pdata[i])->private->version = 0;
    if (force || version != source->data_version)
        processes_read(source, force || renamed, changed);
    source->data_version = version;
    return source_end(source, error);
}

struct source *source_open(struct model *model, const char *path, GError **error)
{
    struct source *source = g_new(struct source, 1);
    *source = (struct source){
        .model = model,
        .path = g_strdup(path),
        .pids = g_array_new(false, false, sizeof(int)),
        .recorders = g_hash_table_new(NULL, NULL),
        .data_version = UNKNOWN,
        .processes = g_hash_table_new(g_int64_hash, g_int64_equal),
        .in_order = g_ptr_array_new_with_free_func((GDestroyNotify)process_free),
    };
    struct stat before = {0};
    stat(path, &before);
    if (!ensure_connected(source, error)) {
        source_free(source);
        return NULL;
    }
    probe_recorders(source, true);
    // If the file has just been moved, its recorder has now finished it through the log that stayed
    // behind, which this connection cannot know.
    struct stat status;
    if (stat(path, &status) == 0 &&
        memcmp(&status.st_mtim, &before.st_mtim, sizeof status.st_mtim) != 0)
        disconnect(source);
    return source;
}

void source_free(struct source *source)
{
    disconnect(source);
    g_hash_table_unref(source->processes);
    g_ptr_array_unref(source->in_order);
    g_hash_table_unref(source->recorders);
    g_array_unref(source->pids);
    g_free(source->path);
    g_free(source);
}
