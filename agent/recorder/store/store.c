#include "recorder/children.h"
#include "recorder/notice.h"
#include "recorder/probes/probes.h"
#include "recorder/scan/scans.h"
#include "recorder/store/rotation.h"
#include "recorder/store/writers.h"
#include "support/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

enum {
    RESERVE_BYTES = 256 << 10,
    RESERVE_PAGES = 8, // Of a capped recording, for saying that it is full.
    FIRST_BACKOFF_US = 500000,
    MAX_BACKOFF_US = 60000000,
    DURABLE_AFTER_US = 5000000,
    LOCK_WAIT_MS = 200,
    LOCK_PATIENCE_US = 60000000,
    NAMES_LATE_US = 1500000,
    NAMES_PATIENCE_US = 2500000, // Less than a viewer waits for the recorder.
};

#define NAMES_DUE "'" NAMING_DUE "; look again, or run tenure symbolize'"

// What is stored of each observation, in order.
static void (*const observation_writers[])(struct store *store, struct process *process) = {
    write_sites, write_handles, write_sample, write_scan, write_residence, thin_process,
};

struct pending_warning {
    struct process *process;
    char *text;
    bool incomplete;
};

static void clear_warning(void *pointer)
{
    struct pending_warning *warning = pointer;
    process_unref(warning->process);
    g_free(warning->text);
}

void store_warning(struct process *process, bool incomplete, const char *text)
{
    struct pending_warning warning = {process_ref(process), g_strdup(text), incomplete};
    g_array_append_val(process->recorder->store->warnings, warning);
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

struct store *store_new(struct recorder *recorder, const char *path, GError **error)
{
    struct names *names = names_new(recorder); // Its process starts while the file is made.
    struct store *store = g_new0(struct store, 1);
    *store = (struct store){.path = g_strdup(path),
                            .control_name = recorder->address.name,
                            .rotation_notice = notice_new(recorder->command),
                            .max_bytes = recorder->settings->max_bytes,
                            .reserve = -1,
                            .modules = modules_new(),
                            .names = names,
                            .awaiting = g_hash_table_new(NULL, NULL),
                            .catalog = catalog_new(),
                            .blob = g_byte_array_new(),
                            .new_ids = g_ptr_array_new(),
                            .warnings = g_array_new(false, false, sizeof(struct pending_warning))};
    g_array_set_clear_func(store->warnings, clear_warning);
    recorder->store = store;
    if (!rotation_open(recorder, error)) {
        names_end(names);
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
            sql_int(g_get_real_time()), sql_int(store->run));
    sql_script(store->recording, "PRAGMA incremental_vacuum");
    g_clear_pointer(&store->recording, recording_close);
}

void store_end(struct store *store)
{
    names_end(store->names);
}

void store_await_names(struct store *store, struct process *process)
{
    g_hash_table_add(store->awaiting, process);
}

bool store_awaits_names(const struct store *store, const struct process *process)
{
    return g_hash_table_contains(store->awaiting, process);
}

bool store_is_naming(const struct store *store, int64_t waited_us)
{
    return names_due_for_us(store->names) >= 0 &&
           (waited_us < NAMES_PATIENCE_US || g_hash_table_size(store->awaiting) > 0);
}

static void review_names(struct recorder *recorder)
{
    struct store *store = recorder->store;
    bool answered = names_take_news(store->names);
    store->names_unsaved |= answered && catalog_expects_names(store);
    for (guint i = 0; i < recorder->processes->len; i++) {
        struct process *process = recorder->processes->pdata[i];
        bool resumed = answered && g_hash_table_remove(store->awaiting, process);
        const struct finished_scan *scan = process->scans.last;
        process->observation_unsaved |= resumed && scan && !scan->row && !process->tick_is_open;
        if ((resumed || process->observation_unsaved) && !blind_spots_report_linked_in(process))
            store_await_names(store, process);
    }
    names_ask(store->names);
}

static bool names_are_late(const struct store *store)
{
    return names_due_for_us(store->names) > NAMES_LATE_US;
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
                sql_int(store->run));
    if (names_are_late(store))
        names_visit_askers(store->names, say_names_due, store);
}

static bool has_news(const struct recorder *recorder, bool with_figures)
{
    struct store *store = recorder->store;
    for (guint i = 0; i < recorder->processes->len; i++) {
        const struct process *process = recorder->processes->pdata[i];
        if (process->row_unsaved || (with_figures && process->observation_unsaved))
            return true;
    }
    return store->starting_over || store->warnings->len > 0 ||
           recorder->children->statuses->len > 0 ||
           (with_figures &&
            (store->names_unsaved || names_are_late(store) != store->said_names_due));
}

static void write_figures(struct recorder *recorder)
{
    struct store *store = recorder->store;
    enforce_max_size(recorder);
    for (guint i = 0; i < recorder->processes->len; i++) {
        struct process *process = recorder->processes->pdata[i];
        if (!process->observation_unsaved || process->discarded)
            continue;
        for (size_t step = 0; step < G_N_ELEMENTS(observation_writers); step++)
            observation_writers[step](store, process);
        process->rewrite = true; // Until the commit.
    }
    if (store->names_unsaved)
        catalog_write_names(store);
    write_names_due(store);
}

static void write_warnings(struct store *store)
{
    for (guint i = 0; i < store->warnings->len; i++) {
        const struct pending_warning *warning =
            &g_array_index(store->warnings, struct pending_warning, i);
        int64_t row = find_process_row(store, warning->process);
        if (row)
            sql_run(store->recording, "REPLACE INTO warning VALUES (?, ?, ?)", sql_int(row),
                    sql_text(warning->text), sql_int(warning->incomplete));
    }
}

static void note_committed(struct recorder *recorder, bool with_figures)
{
    struct store *store = recorder->store;
    for (guint i = 0; i < recorder->processes->len; i++) {
        struct process *process = recorder->processes->pdata[i];
        process->row_unsaved = false;
        if (with_figures && process->observation_unsaved)
            process->observation_unsaved = process->rewrite = false;
    }
    store->starting_over = false;
    g_array_set_size(store->warnings, 0);
    g_array_set_size(recorder->children->statuses, 0);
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
static bool transact(struct recorder *recorder, bool with_figures, GError **error)
{
    struct store *store = recorder->store;
    if (!has_news(recorder, with_figures))
        return true;
    if (!store->recording)
        rotation_open(recorder, error);
    if (!store->recording)
        return false;
    if (g_get_monotonic_time() - recorder->started_us > DURABLE_AFTER_US)
        recording_make_durable(store->recording);
    if (!begin(store))
        return false;
    cap_pages(store, with_figures ? RESERVE_PAGES : 0);
    for (guint i = 0; i < recorder->processes->len; i++)
        if (((struct process *)recorder->processes->pdata[i])->row_unsaved)
            write_process(store, recorder->processes->pdata[i]);
    if (store->starting_over)
        rotation_carry_over(recorder);
    write_late_statuses(store, recorder->children->statuses);
    write_warnings(store);
    if (with_figures)
        write_figures(recorder);
    sql_run(store->recording, "COMMIT");

    bool committed = recording_check(store->recording, error);
    if (committed) {
        note_committed(recorder, with_figures);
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

static void note_failure(struct recorder *recorder, const GError *error)
{
    struct store *store = recorder->store;
    if (!store->trouble) {
        store->trouble =
            is_at_cap(store, error)
                ? g_strdup_printf("%s has reached its --max-size, so the recording is incomplete; "
                                  "allow it more",
                                  store->path)
                : g_strdup_printf(
                      "%s, so the recording is incomplete; make room or record elsewhere",
                      error->message);
        notice_give(recorder->notice, store->trouble);
    }
    store->backoff_us = CLAMP(2 * store->backoff_us, FIRST_BACKOFF_US, MAX_BACKOFF_US);
    store->retry_us = g_get_monotonic_time() + store->backoff_us;
    if (store->reserve >= 0)
        close(g_steal_fd(&store->reserve));
    store_checkpoint(store);
}

static bool write_round(struct recorder *recorder, bool last_chance)
{
    struct store *store = recorder->store;
    if (last_chance || g_get_monotonic_time() >= store->retry_us) {
        g_autoptr(GError) error = NULL;
        bool stored = transact(recorder, true, &error);
        if (error && is_at_cap(store, error)) {
            g_clear_error(&error);
            store->overflowed = true;
            stored = transact(recorder, true, &error);
            store->overflowed = false;
        }
        if (stored) {
            store->backoff_us = 0;
            return true;
        }
        if (!error)
            return false;
        note_failure(recorder, error);
    }
    for (guint i = 0; i < recorder->processes->len; i++)
        if (((struct process *)recorder->processes->pdata[i])->observation_unsaved)
            process_warn(recorder->processes->pdata[i], true, "Some observations were lost: %s",
                         store->trouble);
    transact(recorder, false, NULL);
    return true;
}

bool store_round(struct recorder *recorder, bool last_chance)
{
    rotation_review(recorder);
    review_names(recorder);
    bool stored = write_round(recorder, last_chance);
    rotation_settle(recorder);
    names_ask(recorder->store->names);
    return stored;
}
