#include "recorder/store/rotation.h"

#include "recorder/scan/scans.h"
#include "recorder/store/notice.h"
#include "recorder/store/writers.h"
#include "schema/displacement.h"
#include "support/presence.h"
#include "support/proc.h"

#include <stdio.h>

// A checkpoint syncs the disk and may tear a copy that is being made, which takes longer the larger
// the file is.
enum {
    FIRST_CHECKPOINT_US = 200000,
    CHECKPOINT_EVERY_US = 10000000,
    CHECKPOINT_AFTER_END_US = 500000, // An ended process is not carried over to a new file.
    CHECKPOINT_US_PER_BYTE = 1,
};

#define LEFT_BEHIND "'This file was rotated while the process ran; the rest is in the new one'"

static void start_over(struct store *store)
{
    store->starting_over = true;
    store->coarseness = 0;
    for (guint i = 0; i < store->run->processes->len; i++) {
        struct process *process = store->run->processes->pdata[i];
        process->stored->row = 0;
        process->row_unsaved = process->stored->rewrite = true;
        process->observation_unsaved |= process->tick > 0 && !process->tick_is_open;
    }
    g_autofree char *sentence = g_strdup_printf(
        "%s was moved, deleted or truncated; recording goes on in a new file of that name",
        store->path);
    if (store->run->is_standing)
        fprintf(stderr, "tenure: %s\n", sentence);
    else
        notice_give(store->rotation_notice, sentence);
}

bool rotation_open(struct store *store, GError **error)
{
    g_autoptr(Recording) recording = recording_open(store->path, RECORDING_CREATE, error);
    if (!recording)
        return false;
    bool resumed =
        store->run_row &&
        sql_number(recording,
                   "UPDATE run SET ended_at = NULL WHERE id = ? AND started_at = ? RETURNING id",
                   sql_int(store->run_row), sql_int(store->run_started_at));
    int64_t now = g_get_real_time();
    g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
    if (!resumed)
        sql_run(recording,
                "INSERT INTO run (tenure_version, host, boot_id, control, started_at)"
                " VALUES (?, ?, ?, ?, ?)",
                sql_text(TENURE_VERSION), sql_text(host), sql_text(proc_boot_id()),
                sql_text(store->run->address.name), sql_int(now));
    if (!recording_check(recording, error))
        return false;
    if (!resumed) {
        if (store->run_row)
            start_over(store);
        store->run_row = sqlite3_last_insert_rowid(recording->db);
        store->run_started_at = now;
        store->checkpoint_us = g_get_monotonic_time() + FIRST_CHECKPOINT_US;
    }
    catalog_forget_rows(store, true); // While a run is closed, others may delete its stacks.
    presence_announce(store->path, store->run->address.name);
    store->recording = g_steal_pointer(&recording);
    return true;
}

static void end_run_in(const struct store *store, struct recording *left)
{
    sql_script(left, "PRAGMA wal_autocheckpoint = 0");
    sql_run(left,
            "REPLACE INTO warning SELECT id, " LEFT_BEHIND
            ", 1 FROM process WHERE run = ? AND state = 'running'",
            sql_int(store->run_row));
    sql_run(left, "UPDATE run SET ended_at = ? WHERE id = ?", sql_int(g_get_real_time()),
            sql_int(store->run_row));
    recording_check(left, NULL);
    if (!displacement_is_being_compressed(left))
        recording_checkpoint(left);
}

// Takes the recording. Returns whichever file now holds what was committed to it, or NULL.
static struct recording *salvage(const struct store *store, struct recording *left,
                                 enum displacement how)
{
    struct recording *copy = how == DISPLACED_DELETED || how == DISPLACED_EMPTIED
                                 ? displacement_complete_copy(left, store->run_started_at)
                                 : NULL;
    if (!copy && how == DISPLACED_EMPTIED)
        copy = displacement_unpack_copy(left, store->run_started_at);
    // An emptied file's companions go when it is replaced.
    if (how != DISPLACED_EMPTIED)
        displacement_remove_companions(left);
    if (!copy && how != DISPLACED_EMPTIED)
        return left;
    recording_close(left);
    return copy;
}

static void close_former(struct store *store)
{
    struct recording *former = g_steal_pointer(&store->former);
    if (!former)
        return;
    bool is_archived = displacement_is_being_compressed(former);
    if (is_archived || displacement_of(former) == DISPLACED_DELETED)
        displacement_remove_companions(former);
    // Closing as a writer would checkpoint the log into the archived file.
    former->writing &= !is_archived;
    recording_close(former);
}

void rotation_review(struct store *store)
{
    enum displacement how = store->recording ? displacement_of(store->recording) : DISPLACED_NOT;
    if (how == DISPLACED_NOT || how == DISPLACED_WITH_FOLDER)
        return;
    if (how == DISPLACED_LOG) {
        if (!recording_checkpoint(store->recording))
            return;
        displacement_remove_companions(store->recording);
        g_clear_pointer(&store->recording, recording_close);
    } else {
        close_former(store);
        store->former = salvage(store, g_steal_pointer(&store->recording), how);
        if (store->former)
            end_run_in(store, store->former);
    }
    store->retry_us = 0;
    rotation_open(store, NULL); // A transaction tries again, and tells of a failure.
}

static void copy_rows(const struct store *store, const char *table, int64_t from, int64_t to)
{
    g_autofree char *select = g_strdup_printf("SELECT * FROM %s WHERE process = ?", table);
    sqlite3_stmt *row = sql_query(store->former, select, sql_int(from));
    g_autoptr(GString) insert = g_string_new(NULL);
    g_string_printf(insert, "REPLACE INTO %s VALUES (?", table);
    for (int i = 1; i < sqlite3_column_count(row); i++)
        g_string_append(insert, ", ?");
    g_string_append_c(insert, ')');
    while (sql_next(store->former, row)) {
        sqlite3_stmt *copy = sql_query(store->recording, insert->str);
        for (int i = 0; copy && i < sqlite3_column_count(row); i++) {
            const char *column = sqlite3_column_name(row, i);
            if (g_str_equal(column, "process"))
                sqlite3_bind_int64(copy, i + 1, to);
            else if (!g_str_equal(column, "id"))
                sqlite3_bind_value(copy, i + 1, sqlite3_column_value(row, i));
        }
        sql_finish(store->recording, copy);
    }
}

// Sites and handles are written afresh, since their stacks have other numbers here.
static bool carry_from_former(const struct store *store, const struct process *process)
{
    int64_t earlier =
        store->former
            ? sql_number(store->former, "SELECT id FROM process WHERE pid = ? AND started_at = ?",
                         sql_int(process->pid),
                         sql_int(process->started_us + process->clock_offset_us))
            : 0;
    for (const struct process_table *table = process_tables; earlier && table->name; table++)
        if (!table->is_rewritten)
            copy_rows(store, table->name, earlier, process->stored->row);
    sql_run(store->recording, "DELETE FROM warning WHERE process = ? AND text = " LEFT_BEHIND,
            sql_int(process->stored->row));
    return store->former && recording_check(store->former, NULL);
}

static void carry_from_memory(const struct store *store, struct process *process)
{
    GHashTableIter walk;
    void *text = NULL;
    for (g_hash_table_iter_init(&walk, process->warnings);
         g_hash_table_iter_next(&walk, &text, NULL);)
        sql_run(store->recording, "INSERT OR IGNORE INTO warning VALUES (?, ?, 1)",
                sql_int(process->stored->row), sql_text(text));
    if (process->scans->last)
        process->scans->last->row = 0;
    if (process->tick > 1)
        process_warn(process, true,
                     "Its earlier history went with the recording, which was truncated or lost; "
                     "counts and ages are whole, but trends start from then");
}

void rotation_carry_over(struct store *store)
{
    for (guint i = 0; i < store->run->processes->len; i++) {
        struct process *process = store->run->processes->pdata[i];
        if (process->stored->row && !carry_from_former(store, process))
            carry_from_memory(store, process);
    }
}

static int64_t checkpoint_time_us(const struct store *store, int64_t delay_us)
{
    return g_get_monotonic_time() + delay_us +
           store->recording->place.seen.st_size * CHECKPOINT_US_PER_BYTE;
}

void rotation_settle(struct store *store)
{
    // A reader of the former file may keep part of its log from being moved in.
    if (store->former && !store->starting_over &&
        (displacement_is_being_compressed(store->former) || recording_catch_up(store->former)))
        close_former(store);
    if (!store->recording || displacement_of(store->recording) == DISPLACED_EMPTIED)
        return;
    int64_t soon_us = checkpoint_time_us(store, CHECKPOINT_AFTER_END_US);
    for (guint i = 0; i < store->run->processes->len; i++)
        if (!process_is_running(store->run->processes->pdata[i]))
            store->checkpoint_us = MIN(store->checkpoint_us, soon_us);
    if (g_get_monotonic_time() < store->checkpoint_us)
        return;
    recording_catch_up(store->recording);
    displacement_of(store->recording); // Notes the size that a copy must have.
    store->checkpoint_us = checkpoint_time_us(store, CHECKPOINT_EVERY_US);
}
