// Keeps a recording's size bounded. It only ever thins or deletes what this run has written.
#include "recorder/store/history.h"
#include "recorder/store/writers.h"

enum {
    THIN_EVERY_TICKS = 16,
    HISTORY_ALLOWANCE_BYTES = 32 << 20, // Per process. Beyond it, history is kept coarser,
    MAX_OWN_COARSENESS = 2,             // by up to this many halvings.
    HARMFUL_COARSENESS = 2,
};

void thin_process(struct store *store, struct process *process)
{
    if (process->tick - process->thinned_at < THIN_EVERY_TICKS)
        return;
    process->thinned_at = process->tick;
    int64_t bytes = history_thin(store->recording, process->row, process->tick,
                                 MAX(process->history_coarseness, store->coarseness));
    if (bytes > HISTORY_ALLOWANCE_BYTES && process->history_coarseness < MAX_OWN_COARSENESS)
        history_thin(store->recording, process->row, process->tick, ++process->history_coarseness);
    if (store->coarseness >= HARMFUL_COARSENESS)
        sql_run(store->recording,
                "INSERT OR IGNORE INTO warning VALUES (?, 'Its history was thinned to fit "
                "--max-size, so a growing buffer or a few bursts may be missed; allow it more', 0)",
                sql_int(process->row));
}

// Leaves room for the rounds before the next look.
static bool is_nearly_full(const struct store *store)
{
    struct recording *recording = store->recording;
    int64_t pages =
        sql_number(recording, "PRAGMA page_count") - sql_number(recording, "PRAGMA freelist_count");
    return pages * sql_number(recording, "PRAGMA page_size") > store->max_bytes / 4 * 3;
}

static void thin_run(struct store *store)
{
    sqlite3_stmt *row =
        sql_query(store->recording, "SELECT id, tick FROM process WHERE run = ? AND tick > 2",
                  sql_int(store->run));
    while (sql_next(store->recording, row))
        history_thin(store->recording, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                     store->coarseness);
}

// Its row stays, to say that it ran and why nothing more is known. A crash is never forgotten.
static bool forget_oldest_exited(struct store *store)
{
    static const char *const tables[] = {"site",          "handle",    "label_count",
                                         "socket_writer", "sample",    "history",
                                         "scan",          "scan_site", "scan_root"};
    int64_t process = sql_number(store->recording,
                                 "SELECT id FROM process WHERE id > ? AND run = ? AND final AND"
                                 " id > (SELECT min(id) FROM process WHERE run = ?2) AND"
                                 " state != 'died' ORDER BY id",
                                 sql_int(store->last_forgotten), sql_int(store->run));
    if (!process)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE process = ?", tables[i]);
        sql_run(store->recording, sql, sql_int(process));
    }
    sql_run(store->recording,
            "REPLACE INTO warning VALUES (?, 'Its figures were deleted to fit --max-size', 1)",
            sql_int(process));
    store->last_forgotten = process;
    return true;
}

void enforce_max_size(struct store *store)
{
    while (store->max_bytes && is_nearly_full(store)) {
        if (store->coarseness < SAMPLE_DETAIL) {
            store->coarseness++;
            thin_run(store);
        } else if (!forget_oldest_exited(store)) {
            return;
        }
    }
}
