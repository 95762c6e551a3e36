// Keeps a recording's size bounded. What says least goes first: ended processes that show no sign
// of a leak, then the detail of history, then the ended processes with the weakest signs. Crashes
// go last, and a process that is running is never deleted.
//
// Without a cap, only surplus children are deleted: those that show nothing that others do not.
#include "recorder/store/history.h"
#include "recorder/store/writers.h"
#include "support/presence.h"

enum {
    THIN_EVERY_TICKS = 16,
    HISTORY_ALLOWANCE_BYTES = 32 << 20, // Per process. Beyond it, history is kept coarser,
    MAX_OWN_COARSENESS = 2,             // by up to this many halvings.
    HARMFUL_COARSENESS = 2,
    // In eighths of the cap. The gap lets one search make room for many rounds.
    FULL = 7, // Processes with signs of a leak are deleted only above this.
    NEARLY_FULL = 6,
    ROOMY = 5,
    AFTER_OVERFLOW = 3,
    SWEEPS_PER_SEARCH = 8,
    SEARCHES_PER_CAP = 64,
    FAVOURED_CRASHES = 10, // For each program. Further crashes are ranked among the leaks.
    // Another recorder may yet add to a process that has just ended, or report on it.
    ENDED_RUN_GRACE_US = 1000000,
    OPEN_RUN_GRACE_US = 300000000,

    UNCAPPED_ALLOWANCE_BYTES = 32 << 20,
    LATEST_CHILDREN_KEPT = 1000, // Of each program.
    WITNESSES_KEPT = 10,         // Of each sign of a leak at each stack, and of each other trouble.
};

// A standing recorder has the same name in each of its lives, and any other has one life.
#define OWN_RUNS "(SELECT id FROM run WHERE control = ?1)"

// Evidence is in bytes. A lost one is proof, an old one a sign, and a handle stands for a kilobyte.
// Peaks count, as a program may tidy up before it exits.
// The strongest case of each program outlasts the second strongest of any. Its crashes are ranked
// apart, newest first, so that a run of them cannot displace its leaks.
static const char expendable_processes[] =
    "SELECT id, evidence FROM (SELECT p.id, p.program, state = 'died' AS died, (state = 'died') +"
    "  (SELECT 64 * total(lost_bytes) FROM scan_site WHERE process = p.id) +"
    "  (SELECT coalesce(max(old_bytes), 0) FROM sample WHERE process = p.id) +"
    "  (SELECT 1024 * total(iif(p.tick > p.old_after_ticks, peak, live) - inherited)"
    "   FROM site WHERE process = p.id AND kind != 'heap') +"
    "  (SELECT total(incomplete) FROM warning WHERE process = p.id) AS evidence"
    " FROM process p JOIN run r ON r.id = p.run WHERE state != 'running' AND"
    "  iif(r.id = ?1, p.id > (SELECT min(id) FROM process WHERE run = ?1),"
    "      coalesce(r.ended_at + ?3, p.observed_at + ?4) < ?2))"
    " ORDER BY evidence > 0, iif(evidence > 0,"
    "  died * ?5 - row_number() OVER (PARTITION BY program, died"
    "   ORDER BY iif(died, 0, evidence) DESC, id DESC), 0), evidence, id";

#define CHILDREN_BEYOND_LATEST                                           \
    "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY program" \
    "  ORDER BY observed_at DESC, id DESC) AS place"                     \
    " FROM process WHERE state != 'running' AND parent NOT NULL) WHERE place > ?1"

// The processes that show most of each sign at each stack stay, so even a rare leak is still named.
static const char surplus_children[] =
    "WITH sign (process, what, which, weight) AS ("
    "  SELECT l.process, 'lost', stack, lost_bytes FROM scan_site l CROSS JOIN site s"
    "   ON s.process = l.process AND s.number = l.site WHERE lost > 0"
    "  UNION ALL SELECT process, 'held', stack, iif(kind = 'heap', peak_bytes, peak - inherited)"
    "   FROM site s CROSS JOIN process p ON p.id = s.process"
    "   WHERE p.tick > p.old_after_ticks AND peak > inherited"
    "  UNION ALL SELECT process, 'left', stack, live - inherited + live_bytes FROM site"
    "   WHERE live > inherited"
    "  UNION ALL SELECT process, 'stall', peer, longest_us FROM stall"
    "  UNION ALL SELECT process, 'gap', text, 0 FROM warning WHERE incomplete"
    "  UNION ALL SELECT id, 'died', program || coalesce(signal, 0), oom_killed FROM process"
    "   WHERE state = 'died')"
    " " CHILDREN_BEYOND_LATEST
    " EXCEPT SELECT process FROM (SELECT process, row_number() OVER (PARTITION BY what, which"
    "   ORDER BY weight DESC, process) AS place FROM sign) WHERE place <= ?2"
    " EXCEPT SELECT parent FROM process WHERE state = 'running'"
    " EXCEPT SELECT min(id) FROM process GROUP BY run ORDER BY 1";

struct victim {
    int64_t row;
    bool has_evidence;
};

void thin_process(struct store *store, struct process *process)
{
    if (process->tick - process->stored->thinned_at < THIN_EVERY_TICKS)
        return;
    process->stored->thinned_at = process->tick;
    int64_t bytes = history_thin(store->recording, process->stored->row, process->tick,
                                 MAX(process->stored->history_coarseness, store->coarseness));
    if (bytes > HISTORY_ALLOWANCE_BYTES && process->stored->history_coarseness < MAX_OWN_COARSENESS)
        history_thin(store->recording, process->stored->row, process->tick,
                     ++process->stored->history_coarseness);
    if (store->coarseness >= HARMFUL_COARSENESS)
        sql_run(store->recording,
                "INSERT OR IGNORE INTO warning VALUES (?, 'Its history was thinned to fit "
                "--max-size, so a growing buffer or a few bursts may be missed; allow it more', 0)",
                sql_int(process->stored->row));
}

static int64_t used_bytes(const struct store *store)
{
    struct recording *recording = store->recording;
    int64_t pages =
        sql_number(recording, "PRAGMA page_count") - sql_number(recording, "PRAGMA freelist_count");
    return pages * sql_number(recording, "PRAGMA page_size");
}

// Of the room that a small cap leaves beside the empty tables and the reserve.
static bool is_fuller_than(const struct store *store, int eighths)
{
    int64_t page_bytes = sql_number(store->recording, "PRAGMA page_size");
    int64_t empty = page_bytes * sql_number(store->recording, "SELECT count(*) FROM sqlite_schema");
    int64_t room = MAX(0, store->max_bytes - RESERVE_PAGES * page_bytes - empty);
    return used_bytes(store) > empty + room / 8 * (store->overflowed ? AFTER_OVERFLOW : eighths);
}

static void thin_run(struct store *store)
{
    sqlite3_stmt *row = sql_query(
        store->recording, "SELECT id, tick FROM process WHERE tick > 2 AND run IN " OWN_RUNS,
        sql_text(store->run->address.name));
    while (sql_next(store->recording, row))
        history_thin(store->recording, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                     store->coarseness);
}

static GHashTable *rows_in_use(const struct store *store)
{
    GHashTable *rows = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < store->run->processes->len; i++)
        g_hash_table_add(rows, &((struct process *)store->run->processes->pdata[i])->stored->row);
    return rows;
}

// In the order in which they are to go.
static GArray *list_victims(const struct store *store)
{
    g_autoptr(GHashTable) in_use = rows_in_use(store);
    GArray *victims = g_array_new(false, false, sizeof(struct victim));
    sqlite3_stmt *row = sql_query(store->recording, expendable_processes, sql_int(store->run_row),
                                  sql_int(g_get_real_time()), sql_int(ENDED_RUN_GRACE_US),
                                  sql_int(OPEN_RUN_GRACE_US), sql_int(FAVOURED_CRASHES));
    while (sql_next(store->recording, row)) {
        struct victim victim = {sqlite3_column_int64(row, 0), sqlite3_column_double(row, 1) > 0};
        if (!g_hash_table_contains(in_use, &victim.row))
            g_array_append_val(victims, victim);
    }
    return victims;
}

// A JSON array of the other runs whose recorders may use their stacks and frames again.
static char *live_runs(const struct store *store)
{
    GString *list = g_string_new("[0");
    sqlite3_stmt *row = sql_query(store->recording,
                                  "SELECT id, control FROM run WHERE ended_at IS NULL AND id != ?",
                                  sql_int(store->run_row));
    while (sql_next(store->recording, row))
        if (presence_seen(store->path, sql_column_text(row, 1) ?: ""))
            g_string_append_printf(list, ",%lld", sqlite3_column_int64(row, 0));
    return g_string_free(g_string_append_c(list, ']'), false);
}

// Deletes what only deleted processes had use for. An older recorder does not mark its rows.
static void sweep(struct store *store)
{
#define UNCLAIMED "iif(run IS NULL, ?1 = '[0]', run NOT IN (SELECT value FROM json_each(?1)))"
    static const char *const steps[] = {
        "DELETE FROM stack WHERE " UNCLAIMED " AND id NOT IN (SELECT stack FROM site UNION"
        " SELECT coalesce(keeper, 0) FROM walk_site UNION"
        " SELECT coalesce(stack, 0) FROM stall UNION"
        " SELECT stack FROM socket_writer UNION SELECT coalesce(use_stack, 0) FROM handle)",
        "DELETE FROM frame WHERE " UNCLAIMED
        " AND id NOT IN (SELECT value FROM stack, json_each(stack.frames))",
        "DELETE FROM module WHERE " UNCLAIMED
        " AND NOT EXISTS (SELECT 1 FROM frame WHERE module = module.id)",
    };
    g_autofree char *live = live_runs(store);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        sql_run(store->recording, steps[i], sql_text(live));
    sql_run(store->recording, "DELETE FROM symbol WHERE frame NOT IN (SELECT id FROM frame)");
    sql_run(store->recording, "DELETE FROM run WHERE ended_at NOT NULL AND"
                              " NOT EXISTS (SELECT 1 FROM process WHERE run = run.id)");
    catalog_forget_rows(store, false);
}

static void own_up(const struct store *store, const char *text, bool incomplete)
{
    sql_run(store->recording,
            "REPLACE INTO warning SELECT id, ?, ? FROM process WHERE run = ? ORDER BY id LIMIT 1",
            sql_text(text), sql_int(incomplete), sql_int(store->run_row));
}

static void delete_surplus_children(struct store *store)
{
    struct recording *recording = store->recording;
    if (!sql_number(recording, CHILDREN_BEYOND_LATEST, sql_int(LATEST_CHILDREN_KEPT)))
        return;
    g_autoptr(GHashTable) in_use = rows_in_use(store);
    g_autoptr(GArray) surplus = g_array_new(false, false, sizeof(int64_t));
    sqlite3_stmt *row = sql_query(recording, surplus_children, sql_int(LATEST_CHILDREN_KEPT),
                                  sql_int(WITNESSES_KEPT));
    while (sql_next(recording, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        if (!g_hash_table_contains(in_use, &id))
            g_array_append_val(surplus, id);
    }
    guint gone = 0;
    while (gone < surplus->len && used_bytes(store) > UNCAPPED_ALLOWANCE_BYTES / 8 * FULL)
        delete_process_row(store, g_array_index(surplus, int64_t, gone++));
    if (gone == 0)
        return;
    sweep(store);
    own_up(store,
           "Older child processes were deleted to bound this recording's size, so totals leave "
           "them out. Those that leaked most at each line were kept; --max-size sets another bound",
           false);
}

// A search reads the whole file, so the next waits for it to grow by a fixed share.
static void bound_children(struct store *store)
{
    if (used_bytes(store) < MAX(store->next_search_bytes, UNCAPPED_ALLOWANCE_BYTES))
        return;
    delete_surplus_children(store);
    store->next_search_bytes = used_bytes(store) / FULL * 8;
}

// Goes on from `*next` through the victims of one kind. Returns whether there is room now.
static bool delete_victims(struct store *store, const GArray *victims, guint *next,
                           bool with_evidence)
{
    guint first = *next;
    bool full = true;
    for (; full && *next < victims->len; ++*next) {
        const struct victim *victim = &g_array_index(victims, struct victim, *next);
        if (victim->has_evidence != with_evidence)
            break;
        delete_process_row(store, victim->row);
        if ((*next - first + 1) % (victims->len / SWEEPS_PER_SEARCH + 1) == 0)
            sweep(store);
        // There is no telling how much a round that did not fit needs.
        full = (store->overflowed && !with_evidence) || is_fuller_than(store, ROOMY);
    }
    if (*next > first) {
        sweep(store);
        own_up(store,
               with_evidence
                   ? "Some ended processes that died or may have leaked were deleted from "
                     "this recording to fit --max-size; allow it more"
                   : "Some ended processes that showed no sign of a leak were "
                     "deleted from this recording to fit --max-size",
               with_evidence);
    }
    return !is_fuller_than(store, NEARLY_FULL);
}

void enforce_max_size(struct store *store)
{
    if (!store->max_bytes) {
        bound_children(store);
        return;
    }
    if (!store->overflowed &&
        (!is_fuller_than(store, NEARLY_FULL) || used_bytes(store) < store->next_search_bytes))
        return;
    store->next_search_bytes = 0;
    g_autoptr(GArray) victims = list_victims(store);
    guint next = 0;
    if (delete_victims(store, victims, &next, false))
        return;
    while (store->coarseness < SAMPLE_DETAIL) {
        store->coarseness++;
        thin_run(store);
        if (!is_fuller_than(store, NEARLY_FULL))
            return;
    }
    if (is_fuller_than(store, FULL))
        delete_victims(store, victims, &next, true);
    else
        store->next_search_bytes = used_bytes(store) + store->max_bytes / SEARCHES_PER_CAP;
}
