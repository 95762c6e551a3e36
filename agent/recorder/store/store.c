#include "recorder/scan/scans.h"
#include "recorder/store/notice.h"
#include "recorder/store/rotation.h"
#include "recorder/store/writers.h"
#include "support/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

enum {
    RESERVE_BYTES = 256 << 10,
    FIRST_BACKOFF_US = 500000,
    MAX_BACKOFF_US = 60000000,
    DURABLE_AFTER_US = 5000000,
    LOCK_WAIT_MS = 200,
    LOCK_PATIENCE_US = 60000000,
    MOST_AWAITING_NAMES = 16,
    NAMES_LATE_US = 1500000,
    NAMES_PATIENCE_US = 2500000, // Less than a viewer waits for the recorder.
};

#define NAMES_DUE "'" NAMING_DUE "; look again, or run tenure symbolize'"

// What is stored of each observation, in order.
static void (*const observation_writers[])(struct store *store, struct process *process) = {
    write_sites, write_handles, write_stalls,    write_sample,
    write_scan,  write_walk,    write_residence, thin_process,
};

void store_forget(struct process *process)
{
    g_clear_pointer(&process->stored->frames, g_array_unref);
    g_clear_pointer(&process->stored->stacks, g_hash_table_unref);
}

void store_take_id(struct store *store, int64_t *id)
{
    *id = sqlite3_last_insert_rowid(store->recording->db);
    g_ptr_array_add(store->new_ids, id);
}

static void cap_pages(struct store *store, int held_back)
{
    if (!store->max_bytes)
        return;
    int64_t pages = store->max_bytes / MAX(sql_number(store->recording, "PRAGMA page_size"), 1);
    g_autofree char *sql =
        g_strdup_printf("PRAGMA max_page_count = %ld; PRAGMA wal_autocheckpoint = %ld",
                        pages - held_back, MIN(pages / 4, 1000));
    sql_script(store->recording, sql);
}

static void take_reserve(struct store *store)
{
    g_autofree char *folder = g_path_get_dirname(store->path);
    if (store->reserve < 0)
        store->reserve = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (store->reserve >= 0)
        fallocate(store->reserve, FALLOC_FL_KEEP_SIZE, 0, RESERVE_BYTES);
}

struct store *store_new(struct run *run, const char *path, GError **error)
{
    // First, so that the symboliser starts while the recording is being created.
    run->names = names_new(run, usage_own_room);
    struct store *store = g_new0(struct store, 1);
    *store = (struct store){.run = run,
                            .path = g_strdup(path),
                            .notice = notice_new(run->command),
                            .rotation_notice = notice_new(run->command),
                            .max_bytes = run->settings->max_bytes,
                            .reserve = -1,
                            .awaiting = g_hash_table_new(NULL, NULL),
                            .catalog = catalog_new(),
                            .blob = g_byte_array_new(),
                            .new_ids = g_ptr_array_new()};
    if (!rotation_open(store, error)) {
        names_end(run->names);
        return NULL;
    }
    take_reserve(store);
    return store;
}

void store_checkpoint(struct store *store)
{
    if (store->recording)
        recording_checkpoint(store->recording);
}

void store_close(struct store *store)
{
    g_clear_pointer(&store->former, recording_close);
    if (!store->recording)
        return;
    if (store->reserve >= 0)
        close(g_steal_fd(&store->reserve));
    sql_run(store->recording, "UPDATE run SET ended_at = ? WHERE id = ?",
            sql_int(g_get_real_time()), sql_int(store->run_row));
    sql_script(store->recording, "PRAGMA incremental_vacuum");
    g_clear_pointer(&store->recording, recording_close);
}

void store_end(struct store *store)
{
    names_end(store->run->names);
}

// Each keeps its ledger and its handles meanwhile. Its parent and the first few of its siblings
// have the same program, and get the names.
bool store_await_names(struct store *store, struct process *process)
{
    if (process->forked && !process_is_running(process) &&
        g_hash_table_size(store->awaiting) >= MOST_AWAITING_NAMES &&
        !store_awaits_names(store, process))
        return false;
    g_hash_table_add(store->awaiting, process);
    return true;
}

bool store_awaits_names(const struct store *store, const struct process *process)
{
    return g_hash_table_contains(store->awaiting, process);
}

bool store_is_naming(const struct store *store, int64_t waited_us)
{
    return names_due_for_us(store->run->names) >= 0 &&
           (waited_us < NAMES_PATIENCE_US || g_hash_table_size(store->awaiting) > 0);
}

static void review_names(struct store *store)
{
    bool answered = names_take_news(store->run->names);
    store->names_unsaved |= answered && catalog_expects_names(store);
    for (guint i = 0; i < store->run->processes->len; i++) {
        struct process *process = store->run->processes->pdata[i];
        bool resumed = answered && g_hash_table_remove(store->awaiting, process);
        const struct finished_scan *scan = process->scans->last;
        process->observation_unsaved |= resumed && scan && !scan->row && !process->tick_is_open;
        if ((resumed || process->observation_unsaved) && !blind_spots_report_linked_in(process))
            store_await_names(store, process);
    }
    names_ask(store->run->names);
}

static bool names_are_late(const struct store *store)
{
    return names_due_for_us(store->run->names) > NAMES_LATE_US;
}

static void say_names_due(void *process, void *unused G_GNUC_UNUSED, void *store)
{
    int64_t row = find_process_row(store, process);
    if (row)
        sql_run(((struct store *)store)->recording,
                "REPLACE INTO warning VALUES (?, " NAMES_DUE ", 0)", sql_int(row));
}

// The warning stands only while it is true, or for good if the recorder is killed meanwhile.
static void write_names_due(struct store *store)
{
    if (store->said_names_due)
        sql_run(store->recording,
                "DELETE FROM warning WHERE text = " NAMES_DUE
                " AND process IN (SELECT id FROM process WHERE run = ?)",
                sql_int(store->run_row));
    if (names_are_late(store))
        names_visit_askers(store->run->names, say_names_due, store);
}

static bool has_news(const struct store *store, bool with_figures)
{
    for (guint i = 0; i < store->run->processes->len; i++) {
        const struct process *process = store->run->processes->pdata[i];
        if (process->row_unsaved || (with_figures && process->observation_unsaved))
            return true;
    }
    return store->starting_over || store->run->remarks.length > 0 ||
           (with_figures &&
            (store->names_unsaved || names_are_late(store) != store->said_names_due));
}

static void write_figures(struct store *store)
{
    enforce_max_size(store);
    for (guint i = 0; i < store->run->processes->len; i++) {
        struct process *process = store->run->processes->pdata[i];
        if (!process->observation_unsaved || process->discarded)
            continue;
        for (size_t step = 0; step < G_N_ELEMENTS(observation_writers); step++)
            observation_writers[step](store, process);
        process->stored->rewrite = true; // Until the commit.
    }
    if (store->names_unsaved)
        catalog_write_names(store);
    write_names_due(store);
}

static void note_committed(struct store *store, bool with_figures)
{
    for (guint i = 0; i < store->run->processes->len; i++) {
        struct process *process = store->run->processes->pdata[i];
        process->row_unsaved = false;
        if (with_figures && process->observation_unsaved)
            process->observation_unsaved = process->stored->rewrite = false;
    }
    store->starting_over = false;
    g_queue_clear_full(&store->run->remarks, remark_free);
    if (!with_figures)
        return;
    if (store->names_unsaved)
        catalog_note_committed(store);
    store->names_unsaved = false;
    store->said_names_due = names_are_late(store);
}

// False if another writer has the lock.
static bool begin(struct store *store)
{
    sqlite3_busy_timeout(store->recording->db, LOCK_WAIT_MS);
    sql_run(store->recording, "BEGIN IMMEDIATE");
    bool locked = sqlite3_errcode(store->recording->db) == SQLITE_BUSY;
    if (!locked)
        store->locked_since_us = 0;
    else if (!store->locked_since_us)
        store->locked_since_us = g_get_monotonic_time();
    if (!locked || g_get_monotonic_time() - store->locked_since_us > LOCK_PATIENCE_US)
        return true;
    recording_check(store->recording, NULL);
    return false;
}

// False, with no error, if it must be tried again.
static bool transact(struct store *store, bool with_figures, GError **error)
{
    if (!has_news(store, with_figures))
        return true;
    if (!store->recording)
        rotation_open(store, error);
    if (!store->recording)
        return false;
    if (g_get_monotonic_time() - store->run->started_us > DURABLE_AFTER_US)
        recording_make_durable(store->recording);
    if (!begin(store))
        return false;
    cap_pages(store, with_figures ? RESERVE_PAGES : 0);
    if (store->overflowed) // Even the processes' own rows may need the room.
        enforce_max_size(store);
    for (guint i = 0; i < store->run->processes->len; i++)
        if (((struct process *)store->run->processes->pdata[i])->row_unsaved)
            write_process(store, store->run->processes->pdata[i]);
    if (store->starting_over)
        rotation_carry_over(store);
    write_remarks(store);
    if (with_figures)
        write_figures(store);
    sql_run(store->recording, "COMMIT");

    bool committed = recording_check(store->recording, error);
    if (committed) {
        note_committed(store, with_figures);
    } else {
        sqlite3_exec(store->recording->db, "ROLLBACK", NULL, NULL, NULL);
        for (guint i = 0; i < store->new_ids->len; i++)
            *(int64_t *)store->new_ids->pdata[i] = 0;
    }
    g_ptr_array_set_size(store->new_ids, 0);
    return committed;
}

static bool is_at_cap(const struct store *store, const GError *error)
{
    struct statvfs disk;
    return store->max_bytes && strstr(error->message, sqlite3_errstr(SQLITE_FULL)) &&
           statvfs(store->path, &disk) == 0 && disk.f_bavail * disk.f_frsize > RESERVE_BYTES;
}

static void note_failure(struct store *store, const GError *error)
{
    if (!store->trouble) {
        store->trouble =
            is_at_cap(store, error)
                ? g_strdup_printf("%s has reached its --max-size, so the recording is incomplete; "
                                  "allow it more",
                                  store->path)
                : g_strdup_printf(
                      "%s, so the recording is incomplete; make room or record elsewhere",
                      error->message);
        notice_give(store->notice, store->trouble);
    }
    store->backoff_us = CLAMP(2 * store->backoff_us, FIRST_BACKOFF_US, MAX_BACKOFF_US);
    store->retry_us = g_get_monotonic_time() + store->backoff_us;
    if (store->reserve >= 0)
        close(g_steal_fd(&store->reserve));
    store_checkpoint(store);
}

static bool write_round(struct store *store, bool last_chance)
{
    if (last_chance || g_get_monotonic_time() >= store->retry_us) {
        g_autoptr(GError) error = NULL;
        bool stored = transact(store, true, &error);
        if (error && is_at_cap(store, error)) {
            g_clear_error(&error);
            store->overflowed = true;
            stored = transact(store, true, &error);
            store->overflowed = false;
        }
        if (stored) {
            store->backoff_us = 0;
            return true;
        }
        if (!error)
            return false;
        note_failure(store, error);
    }
    for (guint i = 0; i < store->run->processes->len; i++)
        if (((struct process *)store->run->processes->pdata[i])->observation_unsaved)
            process_warn(store->run->processes->pdata[i], true, "Some observations were lost: %s",
                         store->trouble);
    transact(store, false, NULL);
    return true;
}

bool store_round(struct store *store, bool last_chance)
{
    rotation_review(store);
    review_names(store);
    bool stored = write_round(store, last_chance);
    rotation_settle(store);
    catalog_sweep(store);
    names_ask(store->run->names);
    return stored;
}
