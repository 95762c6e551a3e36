#include "recorder/children.h"
#include "recorder/notice.h"
#include "recorder/scan/scans.h"
#include "recorder/store/writers.h"
#include "recorder/symbols/naming.h"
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
};

// What is stored of each observation, in order.
static void (*const observation_writers[])(struct store *store, struct process *process) = {
    write_sites, write_handles, write_sample, write_scan, thin_process,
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
    g_autoptr(Recording) recording = recording_open(path, RECORDING_CREATE, error);
    if (!recording)
        return NULL;
    g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
    sql_run(recording,
            "INSERT INTO run (tenure_version, host, boot_id, control, started_at) VALUES (?, ?, ?, "
            "?, ?)",
            sql_text(TENURE_VERSION), sql_text(host), sql_text(proc_boot_id()),
            sql_text(recorder->address.name), sql_int(g_get_real_time()));
    if (!recording_check(recording, error))
        return NULL;
    struct store *store = g_new0(struct store, 1);
    *store = (struct store){.path = g_strdup(path),
                            .control_name = recorder->address.name,
                            .run = sqlite3_last_insert_rowid(recording->db),
                            .max_bytes = recorder->settings->max_bytes,
                            .reserve = -1,
                            .modules = modules_new(recorder),
                            .catalog = catalog_new(),
                            .blob = g_byte_array_new(),
                            .new_ids = g_ptr_array_new(),
                            .warnings = g_array_new(false, false, sizeof(struct pending_warning))};
    g_array_set_clear_func(store->warnings, clear_warning);
    store->recording = g_steal_pointer(&recording);
    take_reserve(store);
    return store;
}

static bool reopen(struct store *store, GError **error)
{
    g_autoptr(Recording) recording = recording_open(store->path, RECORDING_UPDATE, error);
    if (!recording)
        return false;
    sql_run(recording, "UPDATE run SET ended_at = NULL WHERE id = ? AND control = ?",
            sql_int(store->run), sql_text(store->control_name));
    if (!recording_check(recording, error))
        return false;
    if (sqlite3_changes(recording->db) == 0)
        return fail_with(error, "%s was replaced by another recording", store->path);
    store->recording = g_steal_pointer(&recording);
    return true;
}

void store_checkpoint(struct store *store)
{
    if (store->recording)
        recording_checkpoint(store->recording);
}

void store_close(struct store *store)
{
    if (!store->recording)
        return;
    if (store->reserve >= 0)
        close(g_steal_fd(&store->reserve));
    sql_run(store->recording, "UPDATE run SET ended_at = ? WHERE id = ?",
            sql_int(g_get_real_time()), sql_int(store->run));
    sql_script(store->recording, "PRAGMA incremental_vacuum");
    g_clear_pointer(&store->recording, recording_close);
}

static bool has_news(const struct recorder *recorder, bool with_figures)
{
    struct store *store = recorder->store;
    for (guint i = 0; i < recorder->processes->len; i++) {
        const struct process *process = recorder->processes->pdata[i];
        if (process->row_unsaved || (with_figures && process->observation_unsaved))
            return true;
    }
    return store->warnings->len > 0 || recorder->children->statuses->len > 0 ||
           (with_figures && modules_fetched(store->modules)->len > 0);
}

static void write_figures(struct recorder *recorder)
{
    struct store *store = recorder->store;
    enforce_max_size(store);
    for (guint i = 0; i < recorder->processes->len; i++) {
        struct process *process = recorder->processes->pdata[i];
        if (!process->observation_unsaved || process->discarded)
            continue;
        for (size_t step = 0; step < G_N_ELEMENTS(observation_writers); step++)
            observation_writers[step](store, process);
        process->rewrite = true; // Until the commit.
    }
    const GPtrArray *fetched = modules_fetched(store->modules);
    for (guint i = 0; i < fetched->len; i++) {
        struct module *module = fetched->pdata[i];
        if (module->row && module_symbols(module))
            naming_improve_module(store->recording, module->row, module->symbols);
    }
}

static void write_warnings(struct store *store)
{
    for (guint i = 0; i < store->warnings->len; i++) {
        const struct pending_warning *warning =
            &g_array_index(store->warnings, struct pending_warning, i);
        const struct process *process = process_recorded_as(warning->process);
        if (process && process->row)
            sql_run(store->recording, "REPLACE INTO warning VALUES (?, ?, ?)",
                    sql_int(process->row), sql_text(warning->text), sql_int(warning->incomplete));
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
    g_array_set_size(store->warnings, 0);
    g_array_set_size(recorder->children->statuses, 0);
    if (with_figures)
        g_ptr_array_set_size(modules_fetched(store->modules), 0);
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
    if (!store->recording && !reopen(store, error))
        return false;
    if (g_get_monotonic_time() - recorder->started_us > DURABLE_AFTER_US)
        recording_make_durable(store->recording);
    if (!begin(store))
        return false;
    cap_pages(store, with_figures ? RESERVE_PAGES : 0);
    for (guint i = 0; i < recorder->processes->len; i++)
        if (((struct process *)recorder->processes->pdata[i])->row_unsaved)
            write_process(store, recorder->processes->pdata[i]);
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

bool store_round(struct recorder *recorder, bool last_chance)
{
    struct store *store = recorder->store;
    if (last_chance || g_get_monotonic_time() >= store->retry_us) {
        g_autoptr(GError) error = NULL;
        if (transact(recorder, true, &error)) {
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
