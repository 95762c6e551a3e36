#include "recorder/tally/sites.h"

enum {
    // A site that holds nothing is still stored if it has one part in this many of the allocations
    // or the peak.
    NOTABLE_SHARE = 200,
    NOTABLE_HANDLES = 200, // A site of handles is, once it has acquired this many.
    // Many sites can have a high peak, so the bar for that rises after each so many.
    NOTED_PER_STEP = 32,
    COUNTER_LAG_TICKS = 16,
};

static void free_site(void *pointer)
{
    struct site *site = pointer;
    g_free(site->balances.items);
    g_free(site->stored);
    g_free(site);
}

struct site_table *sites_new(struct reader *reader, uint32_t old_after_ticks)
{
    struct site_table *table = g_new0(struct site_table, 1);
    table->reader = reader;
    table->old_after_ticks = old_after_ticks;
    table->by_id = g_ptr_array_new();
    table->passing = g_array_new(false, true, sizeof(struct passing_site));
    table->all = g_ptr_array_new_with_free_func(free_site);
    table->touched = g_ptr_array_new();
    table->waiting = g_ptr_array_new();
    table->unsaved = g_ptr_array_new();
    table->cohorts = g_array_new(false, false, sizeof(struct cohort));
    return table;
}

void sites_free(struct site_table *table)
{
    g_ptr_array_unref(table->by_id);
    g_array_unref(table->passing);
    g_ptr_array_unref(table->all);
    g_ptr_array_unref(table->touched);
    g_ptr_array_unref(table->waiting);
    g_ptr_array_unref(table->unsaved);
    g_array_unref(table->cohorts);
    g_free(table);
}

static struct site *add_site(struct site_table *table, uint32_t id, enum kind kind)
{
    struct site *site = g_new0(struct site, 1);
    site->id = id;
    site->kind = kind;
    g_ptr_array_add(table->all, site);
    return site;
}

static bool is_known(const struct site_table *table, uint32_t id)
{
    return id < table->by_id->len && table->by_id->pdata[id];
}

static void take_over_passing(struct site *site, struct passing_site *passing)
{
    site->acquired = site->short_lived = passing->acquired;
    site->acquired_bytes = passing->acquired_bytes;
    site->peak = passing->acquired > 0;
    site->peak_bytes = passing->peak_bytes;
    *passing = (struct passing_site){0};
}

struct site *sites_find(struct site_table *table, uint32_t id)
{
    if (is_known(table, id))
        return table->by_id->pdata[id];
    if (id - SITE_UNSEEN(0) < KIND_COUNT && kind_traits[id - SITE_UNSEEN(0)].labelled) {
        enum kind kind = id - SITE_UNSEEN(0);
        if (!table->unseen[kind])
            table->unseen[kind] = add_site(table, id, kind);
        return table->unseen[kind];
    }
    enum kind kind = reader_site_kind(table->reader, id);
    if (kind == KIND_NONE)
        return NULL;
    if (id >= table->by_id->len)
        g_ptr_array_set_size(table->by_id, (int)id + 256);
    struct site *site = table->by_id->pdata[id] = add_site(table, id, kind);
    if (id < table->passing->len)
        take_over_passing(site, &g_array_index(table->passing, struct passing_site, id));
    return site;
}

struct site *sites_twin(struct site_table *table, struct site *site, enum kind kind)
{
    return site->twin = site->twin ?: add_site(table, site->id, kind);
}

static void enlist(GPtrArray *list, struct site *site, bool *listed)
{
    if (!*listed)
        g_ptr_array_add(list, site);
    *listed = true;
}

void sites_mark_unsaved(struct site_table *table, struct site *site)
{
    enlist(table->unsaved, site, &site->unsaved);
}

static bool is_old(const struct site_table *table, uint32_t birth, uint32_t tick)
{
    return tick >= birth && tick - birth >= table->old_after_ticks;
}

void sites_change(struct site_table *table, struct site *site, struct cohort change)
{
    uint32_t now = table->tick - 1;
    change.birth = MIN(change.birth, now);
    // Old as of the last observation, that is, and so counted in `held.old`.
    if (is_old(table, change.birth + 1, now)) {
        site->old_released += MAX(-change.live, 0);
        site->old_released_bytes -= change.bytes;
    }
    balances_add(&site->balances, change, now);
    enlist(table->touched, site, &site->touched);
    if (site->number && (change.live || change.bytes))
        sites_mark_unsaved(table, site);
}

static void note_peak(struct site_table *table, struct site *site, const struct cell_change *change)
{
    if (change->acquired == 0)
        return;
    site->peak = MAX(site->peak, 1);
    site->peak_bytes = MAX(site->peak_bytes, change->acquired_bytes / change->acquired);
    if (change->tick == table->tick - 1) {
        int64_t peak = CLAMP(change->peak_bytes, 0, change->acquired_bytes);
        site->eden_reach_bytes = MAX(site->eden_reach_bytes, peak + change->released_bytes);
    }
}

static bool fold_passing(struct site_table *table, const struct cell_change *change)
{
    if (change->acquired != change->released || change->acquired_bytes != change->released_bytes ||
        change->birth < change->tick || is_known(table, change->site) ||
        reader_site_kind(table->reader, change->site) != KIND_HEAP)
        return false;
    if (change->site >= table->passing->len)
        g_array_set_size(table->passing, change->site + 256);
    struct passing_site *site = &g_array_index(table->passing, struct passing_site, change->site);
    site->acquired += change->acquired;
    site->acquired_bytes += change->acquired_bytes;
    site->peak_bytes = MAX(site->peak_bytes, MIN(change->peak_bytes, change->acquired_bytes));
    table->allocations += change->acquired;
    table->allocated_bytes += change->acquired_bytes;
    table->peak_bytes = MAX(table->peak_bytes, site->peak_bytes);
    table->passing_changed = true;
    return true;
}

void sites_fold_cell(struct site_table *table, const struct cell_change *change)
{
    if (fold_passing(table, change))
        return;
    struct site *site = change->site < SITE_UNSEEN(1) ? sites_find(table, change->site) : NULL;
    if (!site)
        return;
    site->acquired += change->acquired;
    site->acquired_bytes += change->acquired_bytes;
    if (kind_traits[site->kind].labelled) {
        // A handle counts as short-lived until an observation finds it alive.
        site->short_lived += change->acquired;
        site->peak = MAX(site->peak, 1);
        enlist(table->touched, site, &site->touched);
        return;
    }
    if (site->kind == KIND_HEAP) {
        table->allocations += change->acquired;
        table->allocated_bytes += change->acquired_bytes;
    }
    if (change->birth >= change->tick) {
        site->short_lived += change->released;
        site->eden_released_bytes += change->released_bytes;
        note_peak(table, site, change);
    }
    struct cohort net = {change->birth, change->acquired - change->released,
                         change->acquired_bytes - change->released_bytes};
    sites_change(table, site, net);
}

void sites_fold_ageless(struct site_table *table)
{
    for (uint32_t id = 0; (id = reader_next_site(table->reader, id));) {
        struct site_definition definition;
        if (!reader_site(table->reader, id, &definition) || definition.kind == KIND_NONE ||
            kind_traits[definition.kind].labelled)
            continue;
        bool known = is_known(table, id);
        struct site *site = known || definition.ageless_count || definition.ageless_bytes
                                ? sites_find(table, id)
                                : NULL;
        if (!site)
            continue;
        struct cohort change = {table->tick, definition.ageless_count - site->ageless_count,
                                definition.ageless_bytes - site->ageless_bytes};
        site->ageless_count = definition.ageless_count;
        site->ageless_bytes = definition.ageless_bytes;
        if (change.live || change.bytes)
            sites_change(table, site, change);
    }
}

void sites_observe(struct site_table *table, uint32_t tick, bool final)
{
    table->tick = tick;
    reader_observe(table->reader, tick, final);
    uint64_t ages_lost = reader_status(table->reader).losses[LOSS_AGES];
    if (ages_lost != table->ages_lost || (final && ages_lost))
        sites_fold_ageless(table);
    table->ages_lost = ages_lost;
}

// Also sets the tick at which the site's generations next change by age alone.
static struct kind_total count_generations(struct site_table *table, struct site *site)
{
    struct kind_total held = {0};
    uint32_t now = table->tick - 1;
    site->due_tick = 0;
    balances_settle(&site->balances, table->cohorts);
    for (guint i = 0; i < table->cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(table->cohorts, struct cohort, i);
        held.live += cohort->live;
        held.bytes += cohort->bytes;
        if (is_old(table, cohort->birth, now)) {
            held.old += cohort->live;
            held.old_bytes += cohort->bytes;
        } else if (cohort->birth == now) {
            held.eden = cohort->live;
            held.eden_bytes = cohort->bytes;
            site->due_tick = table->tick + 1;
        } else if (!site->due_tick) {
            site->due_tick = cohort->birth + table->old_after_ticks + 1;
        }
    }
    return held;
}

static void move_totals(struct kind_total *total, const struct kind_total *from,
                        const struct kind_total *to)
{
    total->live += to->live - from->live;
    total->bytes += to->bytes - from->bytes;
    total->eden += to->eden - from->eden;
    total->eden_bytes += to->eden_bytes - from->eden_bytes;
    total->old += to->old - from->old;
    total->old_bytes += to->old_bytes - from->old_bytes;
}

static void recount(struct site_table *table, struct site *site)
{
    struct kind_total before = site->held;
    site->held = count_generations(table, site);
    move_totals(&table->totals[site->kind], &before, &site->held);

    int64_t eden_peak = site->eden_reach_bytes - site->eden_released_bytes;
    int64_t older_bytes = site->held.bytes - site->held.eden_bytes;
    site->peak = MAX(site->peak, site->held.live);
    site->peak_bytes = MAX(site->peak_bytes, older_bytes + MAX(eden_peak, site->held.eden_bytes));
    site->eden_reach_bytes = site->eden_released_bytes = 0;
    if (site->kind == KIND_HEAP) {
        int64_t promoted = site->held.old_bytes - before.old_bytes + site->old_released_bytes;
        table->promoted_bytes += MAX(promoted, 0);
        table->peak_bytes = MAX(table->peak_bytes, site->peak_bytes);
    }
    site->old_released_bytes = 0;
    if (site->held.old != before.old || site->held.old_bytes != before.old_bytes ||
        (site->held.live && !site->number))
        sites_mark_unsaved(table, site);
}

static bool has_notable_share(const struct site_table *table, const struct passing_site *figures)
{
    return figures->acquired > table->allocations / NOTABLE_SHARE ||
           figures->acquired_bytes > table->allocated_bytes / NOTABLE_SHARE ||
           figures->peak_bytes >
               table->peak_bytes / NOTABLE_SHARE * (1 + table->noted / NOTED_PER_STEP);
}

static void find_notable_passing(struct site_table *table)
{
    for (uint32_t id = 1; table->passing_changed && id < table->passing->len; id++) {
        const struct passing_site *passing =
            &g_array_index(table->passing, struct passing_site, id);
        struct site *site =
            passing->acquired && has_notable_share(table, passing) ? sites_find(table, id) : NULL;
        if (site) {
            sites_mark_unsaved(table, site);
            table->noted++;
        }
    }
    table->passing_changed = false;
}

static bool is_notable(const struct site_table *table, const struct site *site)
{
    if (site->kind != KIND_HEAP)
        return !kind_traits[site->kind].collected && site->acquired >= NOTABLE_HANDLES;
    return has_notable_share(
        table, &(struct passing_site){site->acquired, site->acquired_bytes, site->peak_bytes});
}

// A site whose holdings are level is written only now and then.
static void schedule(struct site_table *table, struct site *site, bool final)
{
    if (site->touched && !site->number && !site->unsaved && is_notable(table, site)) {
        sites_mark_unsaved(table, site);
        table->noted++;
    }
    site->lagging |= site->touched && site->number;
    if (site->lagging && (final || table->tick % COUNTER_LAG_TICKS == 0))
        sites_mark_unsaved(table, site);
    site->lagging &= !site->unsaved;
    site->touched = false;
}

void sites_settle(struct site_table *table, bool final)
{
    for (guint i = 0; i < table->touched->len; i++) {
        struct site *site = table->touched->pdata[i];
        enlist(table->waiting, site, &site->waiting);
    }
    g_ptr_array_set_size(table->touched, 0);

    struct site **sites = (struct site **)table->waiting->pdata;
    for (guint i = 0; i < table->waiting->len; i++)
        if (sites[i]->touched || (sites[i]->due_tick && sites[i]->due_tick <= table->tick))
            recount(table, sites[i]);
    table->peak_bytes = MAX(table->peak_bytes, table->totals[KIND_HEAP].bytes);

    int kept = 0;
    for (guint i = 0; i < table->waiting->len; i++) {
        struct site *site = sites[i];
        schedule(table, site, final);
        site->waiting = site->due_tick || site->lagging;
        if (site->waiting)
            sites[kept++] = site;
    }
    g_ptr_array_set_size(table->waiting, kept);
    find_notable_passing(table);
}
