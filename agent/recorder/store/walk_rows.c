// What holds a runtime's objects.
#include "recorder/scan/walks.h"
#include "recorder/store/writers.h"

static void write_held(struct store *store, struct process *process, const struct held_site *held)
{
    const GPtrArray *sites = process->sites->by_id;
    const struct ledger_held *figures = &held->figures;
    const struct site *site = figures->site < sites->len ? sites->pdata[figures->site] : NULL;
    if (!site || !site->number)
        return;
    struct site_definition definition;
    bool has_keeper = figures->keeper && reader_site(process->reader, figures->keeper, &definition);
    int64_t keeper = has_keeper ? catalog_stack_row(store, process, figures->keeper) : 0;
    sql_run(store->recording,
            "REPLACE INTO walk_site (process, site, holder, keeper, retained, retained_bytes) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            sql_int(process->stored->row), sql_int(site->number), sql_text(held->holder),
            sql_id(keeper), sql_amount((int64_t)figures->count),
            sql_amount((int64_t)figures->bytes));
}

void write_walk(struct store *store, struct process *process)
{
    struct walk_state *walk = walks_finished(process);
    if (!walk || walk->row)
        return;
    struct sql_value row = sql_int(process->stored->row);
    const struct ledger_walked *walked = &walk->walked;
    sql_run(store->recording,
            "INSERT INTO walk (process, tick, cause, pause_us, whole) VALUES (?, ?, ?, ?, ?)", row,
            sql_int(process->tick), sql_text(walk_cause_names[walked->cause]),
            sql_amount((int64_t)walked->pause_us), sql_int(walked->outcome == WALK_WHOLE));
    store_take_id(store, &walk->row);
    // By its exit, a program has let go of much. Who held that before is still of use.
    if (walked->outcome == WALK_WHOLE && walked->cause != WALK_EXIT)
        sql_run(store->recording, "DELETE FROM walk_site WHERE process = ?", row);
    for (guint i = 0; i < walk->held->len; i++)
        write_held(store, process, &g_array_index(walk->held, struct held_site, i));
}
