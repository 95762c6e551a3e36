#include "recorder/probes/ending.h"
#include "recorder/scan/state.h"
#include "recorder/store/writers.h"

#include <jansson.h>

static const char *const state_names[] = {[PROCESS_RUNNING] = "running",
                                          [PROCESS_EXITED] = "exited",
                                          [PROCESS_EXECED] = "execed",
                                          [PROCESS_DIED] = "died",
                                          [PROCESS_DETACHED] = "detached"};

const struct process_table process_tables[] = {
    {"site", true},        {"handle", true},
    {"label_count", true}, {"socket_writer", true},
    {"stall", true},       {"process_limit"},
    {"warning"},           {"peak_label"},
    {"site_residence"},    {"sample"},
    {"history"},           {"scan"},
    {"scan_site"},         {"scan_root"},
    {"scan_loss"},         {"walk"},
    {"walk_site"},         {NULL},
};

static char *labels_as_json(GHashTable *labels)
{
    json_auto_t *object = json_object();
    GHashTableIter walk;
    void *key = NULL;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, labels); g_hash_table_iter_next(&walk, &key, &value);)
        json_object_set_new(object, key, json_string(value));
    return json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
}

int64_t find_process_row(struct store *store, struct process *process)
{
    process = process_recorded_as(process);
    if (!process || !process->retired)
        return process ? process->stored->row : 0;
    return sql_number(store->recording,
                      "SELECT id FROM process WHERE id = ? AND pid = ? AND started_at = ?",
                      sql_int(process->stored->row), sql_int(process->pid),
                      sql_int(process->started_us + process->clock_offset_us));
}

static void insert_process(struct store *store, struct process *process)
{
    g_autofree char *labels = labels_as_json(process->settings->labels);
    sql_run(
        store->recording,
        "INSERT INTO process (run, parent, pid, start_time, program, command, labels, heap_mode,"
        " tick_us, old_after_ticks, started_at, tick, observed_at, state, final)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, '', ?8, ?9, ?10, 0, ?11, '', 0)",
        sql_int(store->run_row), sql_id(find_process_row(store, process->parent)),
        sql_int(process->pid), sql_known(process->start_time), sql_text(process->program),
        sql_text(process->command), sql_text(labels), sql_int(process->settings->tick_us),
        sql_int(settings_old_after_ticks(process->settings)),
        sql_int(process->started_us + process->clock_offset_us),
        sql_int((process->reader ? process->started_us : process->observed_us) +
                process->clock_offset_us));
    store_take_id(store, &process->stored->row);
}

void delete_process_row(struct store *store, int64_t row)
{
    sql_run(store->recording,
            "UPDATE process SET parent = (SELECT parent FROM process WHERE id = ?1)"
            " WHERE parent = ?1",
            sql_int(row));
    for (const struct process_table *table = process_tables; table->name; table++) {
        g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE process = ?", table->name);
        sql_run(store->recording, sql, sql_int(row));
    }
    sql_run(store->recording, "DELETE FROM process WHERE id = ?", sql_int(row));
}

void write_process(struct store *store, struct process *process)
{
    if (process->discarded) {
        if (process->stored->row)
            delete_process_row(store, process->stored->row);
        return;
    }
    if (!process->stored->row)
        insert_process(store, process);
    const struct outcome *outcome = &process->outcome;
    sql_run(store->recording,
            "UPDATE process SET heap_mode = ?, state = ?, exit_code = ?, signal = ?, oom_killed = ?"
            " WHERE id = ?",
            sql_text(process->heap_unseen ? "unseen" : heap_mode_names[process->heap_mode]),
            sql_text(state_names[outcome->state]), sql_known(outcome->exit_code),
            sql_known(outcome->signal), sql_known(outcome->oom_killed),
            sql_int(process->stored->row));
}

// The parent's word is the last: a process may crash after it has called exit.
static void write_status(struct store *store, int64_t row, int status)
{
    struct outcome outcome = outcome_of_status(status);
    sql_run(store->recording,
            "UPDATE process SET state = ?, exit_code = ?, signal = ?,"
            " oom_killed = coalesce(?, oom_killed) WHERE id = ?",
            sql_text(state_names[outcome.state]), sql_known(outcome.exit_code),
            sql_known(outcome.signal), sql_known(outcome.oom_killed), sql_int(row));
}

void write_remarks(struct store *store)
{
    for (const GList *link = store->run->remarks.head; link; link = link->next) {
        const struct remark *remark = link->data;
        int64_t row = find_process_row(store, remark->process);
        if (row && remark->warning)
            sql_run(store->recording, "REPLACE INTO warning VALUES (?, ?, ?)", sql_int(row),
                    sql_text(remark->warning), sql_int(remark->incomplete));
        else if (row && !remark->process->discarded)
            write_status(store, row, remark->status);
    }
}

// If the amount in use is unknown now, the one that was stored stays.
static void write_limits(struct store *store, const struct process *process)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct limit *limit = &process->probes->limits[resource];
        if (!limit->source)
            continue;
        sql_run(store->recording,
                limit->used >= 0 ? "REPLACE INTO process_limit VALUES (?, ?, ?, ?, ?)"
                                 : "INSERT OR IGNORE INTO process_limit VALUES (?, ?, ?, ?, ?)",
                sql_int(process->stored->row), sql_text(resource_traits[resource].name),
                sql_text(limit->source), sql_known(limit->used), sql_int(limit->maximum));
    }
}

static void write_runtimes(struct store *store, const struct process *process)
{
    if (process->probes->language)
        sql_run(store->recording, "UPDATE process SET runtime = ? WHERE id = ?",
                sql_text(language_name(process->probes->language)), sql_int(process->stored->row));
    for (size_t i = 0; runtimes[i]; i++) {
        const char *counters = process->probes->runtimes[i].counters;
        if (process->probes->runtimes[i].was_seen)
            sql_run(store->recording, "UPDATE process SET runtime = ? WHERE id = ?",
                    sql_text(runtimes[i]->name), sql_int(process->stored->row));
        if (!counters)
            continue;
        g_autofree char *sql =
            g_strdup_printf("UPDATE sample SET %s = ? WHERE process = ? AND tick = ?",
                            runtimes[i]->counters_column);
        sql_run(store->recording, sql, sql_text(counters), sql_int(process->stored->row),
                sql_int(process->tick));
    }
}

static void write_residency(struct store *store, const struct process *process,
                            const struct residency *parts)
{
    if (parts->tenure >= 0)
        sql_run(store->recording,
                "UPDATE sample SET rss_stacks = ?, rss_mappings = ?, rss_tenure = ?"
                " WHERE process = ? AND tick = ?",
                sql_int(parts->stacks), sql_int(parts->mappings), sql_int(parts->tenure),
                sql_int(process->stored->row), sql_int(process->tick));
}

void write_sample(struct store *store, struct process *process)
{
    bool final = !process_is_running(process) && process->outcome.state != PROCESS_DETACHED;
    int64_t observed_at = process->observed_us + process->clock_offset_us;
    sql_run(store->recording,
            "UPDATE process SET tick = ?, observed_at = ?, final = ?, sockets_read_at = ?,"
            " attached = ? WHERE id = ?",
            sql_int(process->tick), sql_int(observed_at), sql_int(final),
            sql_known(process->probes->census_applied_us
                          ? MIN(process->probes->census_applied_us + process->clock_offset_us,
                                observed_at)
                          : -1),
            sql_int(process_was_attached(process)), sql_int(process->stored->row));

    const struct site_table *sites = process->sites;
    const struct kind_total *heap = &sites->totals[KIND_HEAP];
    struct usage usage =
        process->probes->usage.tick >= process->tick ? process->probes->usage : usage_unknown();
    kind_totals_pack(store->blob, sites->totals);
    sql_run(
        store->recording,
        "REPLACE INTO sample (process, tick, first_tick, observed_at, eden_bytes, survivor_bytes,"
        " old_bytes, floor_bytes, peak_bytes, allocations, allocated_bytes, promoted_bytes,"
        " descriptors, memory_used, rss, rss_files, kinds, cpu_us, threads, mappings)"
        " VALUES (?1, ?2, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,"
        " ?17, ?18)",
        sql_int(process->stored->row), sql_int(process->tick), sql_int(observed_at),
        sql_amount(heap->eden_bytes), sql_amount(heap->bytes - heap->eden_bytes - heap->old_bytes),
        sql_amount(heap->old_bytes), sql_amount(heap->bytes), sql_amount(sites->allocations),
        sql_amount(sites->allocated_bytes), sql_amount(sites->promoted_bytes),
        sql_known(usage.descriptors.used), sql_known(usage.memory.used), sql_known(usage.rss),
        sql_known(usage.rss_files), sql_blob(store->blob), sql_known(usage.cpu_us),
        sql_id(MAX(usage.threads, 0)),
        sql_id(usage.rss < 0 ? 0 : process->probes->limits[RESOURCE_MAPPINGS].used));
    if (usage.tick >= process->tick)
        write_residency(store, process, &process->scans->parts);
    write_limits(store, process);
    write_runtimes(store, process);
}
