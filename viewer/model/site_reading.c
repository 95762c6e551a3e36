// Loads a process's sites, takes them through judging and grouping, and unloads them.
#include "model/private.h"

#include <string.h>

static int compare_number(const void *number, const void *site)
{
    return COMPARE(*(const int64_t *)number, (*(struct site *const *)site)->number);
}

struct site *process_site(const struct process *process, int64_t number)
{
    const GPtrArray *sites = process->private->sites;
    struct site **found =
        sites->len ? bsearch(&number, sites->pdata, sites->len, sizeof(void *), compare_number)
                   : NULL;
    return found ? *found : NULL;
}

static void site_free(struct site *site)
{
    g_clear_pointer(&site->scan, reachability_free);
    g_clear_pointer(&site->handles, g_ptr_array_unref);
    g_clear_pointer(&site->labels, g_array_unref);
    g_clear_pointer(&site->peak_labels, g_array_unref);
    g_free(site);
}

int64_t column_count(sqlite3_stmt *row, int column)
{
    int64_t count = sqlite3_column_int64(row, column);
    return CLAMP(count, 0, INT64_C(1) << 58);
}

static void read_sites(struct process *process, struct recording *recording)
{
    struct process_private *private = process->private;
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT number, kind, stack, acquirer, CASE origin WHEN 'seen' THEN 0 WHEN 'overflow' "
        "THEN 1 ELSE 2 END, estimated, owner, live, live_bytes, old, old_bytes, inherited, peak, "
        "peak_bytes, acquired, acquired_bytes, short_lived, cohorts FROM site WHERE process = ? "
        "ORDER BY number",
        sql_int(process->id));
    g_autoptr(GArray) owners = g_array_new(false, false, sizeof(int64_t));
    while (sql_next(recording, row)) {
        const char *kind = sql_column_text(row, 1);
        const char *cohorts = sqlite3_column_blob(row, 17);
        int cohorts_bytes = sqlite3_column_bytes(row, 17);
        struct site *site = g_new(struct site, 1);
        *site = (struct site){
            .process = process,
            .number = sqlite3_column_int(row, 0),
            .kind = kind_named(kind ? kind : ""),
            .stack = sqlite3_column_int64(row, 2),
            .acquirer = column_shared(private->source->model, row, 3),
            .origin = sqlite3_column_int(row, 4),
            .estimated = sqlite3_column_int(row, 5),
            .live = column_count(row, 7),
            .live_bytes = column_count(row, 8),
            .old = column_count(row, 9),
            .old_bytes = column_count(row, 10),
            .inherited = column_count(row, 11),
            .peak = column_count(row, 12),
            .peak_bytes = column_count(row, 13),
            .acquired = column_count(row, 14),
            .acquired_bytes = column_count(row, 15),
            .short_lived = column_count(row, 16),
            .packed_cohorts = cohorts ? (const uint8_t *)g_string_chunk_insert_len(
                                            private->cohorts, cohorts, cohorts_bytes)
                                      : NULL,
            .packed_cohorts_bytes = cohorts_bytes,
        };
        if (site->kind == KIND_NONE)
            source_damaged(private->source, "a site");
        g_ptr_array_add(private->sites, site);
        int64_t owner = sql_column_known(row, 6);
        g_array_append_val(owners, owner);
    }
    for (guint i = 0; i < owners->len; i++) {
        struct site *site = private->sites->pdata[i];
        int64_t number = g_array_index(owners, int64_t, i);
        struct site *owner = number < 0 ? NULL : process_site(process, number);
        if (owner && site->kind == KIND_HEAP && owner->kind != KIND_HEAP)
            site->owner = owner;
    }
}

// A mapping weighs what is resident, unless it is address space that the process will run out of.
static void read_residence(struct process *process, struct recording *recording)
{
    const struct limit *limit = process_limit(process, RESOURCE_MEMORY);
    if (limit && g_str_equal(limit->source, "RLIMIT_AS"))
        return;
    sqlite3_stmt *row =
        sql_query(recording,
                  "SELECT site, 1 - 1.0 * resident_bytes / mapped_bytes, max(tick) FROM "
                  "site_residence WHERE process = ? AND tick <= ? GROUP BY site",
                  sql_int(process->id), sql_int(process->tick));
    while (sql_next(recording, row)) {
        struct site *site = process_site(process, sqlite3_column_int64(row, 0));
        double share = sqlite3_column_double(row, 1);
        if (site)
            site->untouched_share = CLAMP(share, 0, 1);
    }
}

static void read_history(struct process *process, struct recording *recording)
{
    sqlite3_stmt *row = sql_query(recording,
                                  "SELECT first_tick, tick, points FROM history "
                                  "WHERE process = ? AND tick <= ? ORDER BY tick",
                                  sql_int(process->id), sql_int(process->tick));
    while (sql_next(recording, row)) {
        const void *points = sqlite3_column_blob(row, 2);
        history_store_add(process->private->history, sqlite3_column_int(row, 0),
                          sqlite3_column_int(row, 1), points, sqlite3_column_bytes(row, 2));
    }
}

// A scan says nothing of handles. A runtime's mappings are only its heap.
static bool is_unjudged_hoard(const struct site *site)
{
    enum { MANY_HANDLES = 10 };
    if (site->verdict == VERDICT_SUSPECT)
        return site->diagnosis && site->diagnosis->condition == CONDITION_LEFT_OPEN;
    if (site->verdict != VERDICT_UNDECIDED || !site->handles ||
        site->live - site->inherited < MANY_HANDLES)
        return false;
    g_autofree struct stack *stack = stack_read(site->process, site->stack, 0);
    return !kind_traits[site->kind].paged || site_provenance(site, stack) == CODE_OWN;
}

static void list_sites(struct process *process)
{
    const GPtrArray *all = process->private->sites;
    process->rising_sites = 0;
    process->private->hoards = false;
    memset(process->sites_by_verdict, 0, sizeof process->sites_by_verdict);
    for (guint i = 0; i < all->len; i++) {
        struct site *site = all->pdata[i];
        if (site->hidden)
            continue;
        g_ptr_array_add(process->sites, site);
        process->sites_by_verdict[site->verdict] += site->live > 0;
        process->rising_sites += site_worth_watching(site);
        process->private->hoards |= is_unjudged_hoard(site);
    }
    sites_sort(process->sites, RANK_LEAK);
    process_sum_verdicts(process);
    g_free(process->private->swelling);
    process->private->swelling = swelling_describe(process);
}

static void diagnosis_free(void *item)
{
    g_free(((struct diagnosis *)item)->text);
    g_free(item);
}

static void prepare_for_sites(struct process *process)
{
    struct process_private *private = process->private;
    process->sites = g_ptr_array_new();
    g_clear_pointer(&process->suppressed, g_array_unref);
    process->suppressed = g_array_new(false, true, sizeof(struct suppressed));
    private->sites = g_ptr_array_new();
    private->cohorts = g_string_chunk_new(1 << 14);
    private->diagnoses = g_ptr_array_new_with_free_func(diagnosis_free);
    private->kept_rows = g_array_new(false, false, sizeof(struct history_row));
    private->history = history_store_new();
    private->cut_short = g_ptr_array_new();
    private->is_worker = process_is_worker(process);
    private->parts = g_ptr_array_new_with_free_func((GDestroyNotify)part_free);
}

// A conclusion may still point to the parts and their sites, so they go when it does.
static void retire_parts(struct process_private *private)
{
    if (!private->parts)
        return;
    g_clear_pointer(&private->cut_short, g_ptr_array_unref);
    g_ptr_array_add(private->source->model->retired, g_steal_pointer(&private->parts));
    g_ptr_array_add(private->source->model->retired, g_steal_pointer(&private->kept_sites));
}

bool process_load_sites(struct process *process, GError **error)
{
    if (process->sites)
        return true;
    struct process_private *private = process->private;
    struct recording *recording = source_begin(private->source, error);
    if (!recording)
        return false;
    retire_parts(private);
    shape_forget(process);
    if (process->samples) // Otherwise loading them does this.
        process_catch_up(process);
    process_load_samples(process, NULL);
    process_activity(process); // While its file is open: a report sorts processes by it.
    prepare_for_sites(process);
    read_sites(process, recording);
    read_history(process, recording);
    read_residence(process, recording);
    scans_read(process, recording);
    walks_read(process, recording);
    private->timeline = timeline_of(process);
    handles_read(process);
    if (!recording->failure) {
        sites_judge(process);
        shape_expect(process);
        selection_hide_sites(private->source->model->selection, process);
        stalls_read(process, recording);
        handles_diagnose(process);
        parts_find(process);
        list_sites(process);
    }
    if (source_end(private->source, error))
        return true;
    process_unload(process);
    return false;
}

void process_shed(struct process *process)
{
    struct process_private *private = process->private;
    g_clear_pointer(&process->samples, g_array_unref);
    if (!process->sites)
        return;
    g_clear_pointer(&process->sites, g_ptr_array_unref);
    g_clear_pointer(&process->peers, g_ptr_array_unref);
    g_clear_pointer(&process->roots, g_array_unref);
    g_clear_pointer(&private->cohorts, g_string_chunk_free);
    g_clear_pointer(&private->writers, g_array_unref);
    g_clear_pointer(&private->harmless_writers, g_ptr_array_unref);
    g_clear_pointer(&private->diagnoses, g_ptr_array_unref);
    g_clear_pointer(&private->history, history_store_free);
    g_clear_pointer(&private->kept_rows, g_array_unref);
    g_clear_pointer(&private->timeline, timeline_free);

    private->kept_sites = g_ptr_array_new_with_free_func((GDestroyNotify)site_free);
    for (guint i = 0; i < private->sites->len; i++) {
        struct site *site = private->sites->pdata[i];
        if (site->part) {
            site->owner = NULL;
            site->diagnosis = NULL;
            site->packed_cohorts_bytes = 0;
            g_ptr_array_add(private->kept_sites, site);
        } else {
            site_free(site);
        }
    }
    g_clear_pointer(&private->sites, g_ptr_array_unref);
}

void process_unload(struct process *process)
{
    process_shed(process);
    g_clear_pointer(&process->suppressed, g_array_unref);
    retire_parts(process->private);
    g_clear_pointer(&process->private->rising, g_free);
    g_clear_pointer(&process->private->swelling, g_free);
    shape_forget(process);
}
