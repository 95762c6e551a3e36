// Keeps a recording's size bounded. It only ever thins or deletes what this recorder has written.
#include "recorder/store/history.h"
#include "recorder/store/writers.h"

enum {
    THIN_EVERY_TICKS = 16,
    HISTORY_ALLOWANCE_BYTES = 32 << 20, // Per process. Beyond it, history is kept coarser,
    MAX_OWN_COARSENESS = 2,             // by up to this many halvings.
    HARMFUL_COARSENESS = 2,
};

// A standing recorder has the same name in each of its lives, and any other has one life.
#define OWN_RUNS "(SELECT id FROM run WHERE control = ?1)"
#define FORGOTTEN "'Its figures were deleted to fit --max-size'"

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
    sqlite3_stmt *row = sql_query(
        store->recording, "SELECT id, tick FROM process WHERE tick > 2 AND run IN " OWN_RUNS,
        sql_text(store->control_name));
    while (sql_next(store->recording, row))
        history_thin(store->recording, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                     store->coarseness);
}

static int64_t next_exited(const struct store *store, int64_t after)
{
    return sql_number(store->recording,
                      "SELECT id FROM process p WHERE run IN " OWN_RUNS " AND id > ?2 AND final AND"
                      " id > (SELECT min(id) FROM process WHERE run IN " OWN_RUNS ") AND"
                      " state != 'died' AND NOT EXISTS (SELECT 1 FROM warning WHERE"
                      " process = p.id AND text = " FORGOTTEN ") ORDER BY id",
                      sql_text(store->control_name), sql_int(after));
}

// Its row stays, to say that it ran and why nothing more is known. A crash is never forgotten.
static bool forget_oldest_exited(struct store *store)
{
    static const char *const tables[] = {"site",          "handle",    "label_count",
                                         "socket_writer", "sample",    "history",
                                         "scan",          "scan_site", "scan_root"};
    // One that was passed over while it ran may have exited since.
    int64_t process = next_exited(store, store->last_forgotten) ?: next_exited(store, 0);
    if (!process)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE process = ?", tables[i]);
        sql_run(store->recording, sql, sql_int(process));
    }
    sql_run(store->recording, "REPLACE INTO warning VALUES (?, " FORGOTTEN ", 1)",
            sql_int(process));
    store->last_forgotten = process;
    return !store->recording->failure;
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
