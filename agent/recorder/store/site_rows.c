#include "recorder/store/history.h"
#include "recorder/store/writers.h"

struct stored_site {
    const char *acquirer; // Interned.
    uint32_t owner;       // Its number.
    uint8_t flags;
    struct kind_total last_point;
};

static void give_number(struct process *process, struct site *site)
{
    if (!site->number) {
        site->number = ++process->stored->last_site_number;
        sites_mark_unsaved(process->sites, site);
    }
}

static struct stored_site *describe(struct process *process, struct site *site)
{
    struct site_definition definition = {0};
    if (site->id < SITE_UNSEEN(1))
        reader_site(process->reader, site->id, &definition);
    struct stored_site *stored = g_new0(struct stored_site, 1);
    stored->flags = definition.flags;
    if (*definition.acquirer) {
        g_autofree char *valid = g_utf8_make_valid(definition.acquirer, -1);
        stored->acquirer = g_intern_string(valid);
    }
    struct site *owner = definition.owner ? sites_find(process->sites, definition.owner) : NULL;
    if (owner && kind_traits[owner->kind].labelled) {
        give_number(process, owner);
        stored->owner = owner->number;
    }
    return stored;
}

static const char *origin_of(const struct site *site)
{
    if (site->id >= SITE_UNSEEN(1))
        return "unseen";
    return site->stored->flags & SITE_OVERFLOW ? "overflow" : "seen";
}

static void write_site(struct store *store, struct process *process, struct site *site)
{
    GArray *cohorts = process->sites->cohorts;
    balances_settle(&site->balances, cohorts);
    cohorts_pack(store->blob, (const struct cohort *)cohorts->data, cohorts->len);
    const struct stored_site *stored = site->stored;
    const struct kind_total *held = &site->held;
    int64_t stack = catalog_stack_row(store, process, site->id);
    // A handle's row can be read a tick before the cell that counts its acquisition.
    int64_t acquired = MAX(site->acquired, held->live - site->inherited);
    sql_run(store->recording,
            "REPLACE INTO site VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            sql_int(process->stored->row), sql_int(site->number),
            sql_text(kind_traits[site->kind].name), sql_int(stack), sql_text(stored->acquirer),
            sql_text(origin_of(site)), sql_int((stored->flags & SITE_ESTIMATED) != 0),
            sql_id(stored->owner), sql_amount(held->live), sql_amount(held->bytes),
            sql_amount(held->old), sql_amount(held->old_bytes), sql_amount(site->inherited),
            sql_amount(site->peak), sql_amount(site->peak_bytes), sql_amount(acquired),
            sql_amount(site->acquired_bytes), sql_amount(site->short_lived), sql_blob(store->blob));
}

static void add_point(struct history_span *span, struct site *site, bool always)
{
    const struct kind_total *now = &site->held;
    struct kind_total *last = &site->stored->last_point;
    if (!always && now->live == last->live && now->bytes == last->bytes && now->old == last->old &&
        now->old_bytes == last->old_bytes && !site->old_released)
        return;
    struct history_point point = {
        site->number, now->live,  now->bytes, now->old,   now->old_bytes,
        now->live,    now->bytes, now->live,  now->bytes, MAX(site->old_released, 0)};
    history_span_add(span, &point, &(struct cohort){site->number, last->live, last->bytes});
    *last = *now;
    site->old_released = 0;
}

static int compare_numbers(const void *left, const void *right)
{
    const struct site *a = *(struct site *const *)left;
    const struct site *b = *(struct site *const *)right;
    return (a->number > b->number) - (a->number < b->number);
}

void write_sites(struct store *store, struct process *process)
{
    struct site_table *table = process->sites;
    for (guint i = 0; process->stored->rewrite && i < table->all->len; i++)
        if (((struct site *)table->all->pdata[i])->number)
            sites_mark_unsaved(table, table->all->pdata[i]);
    // The list grows here, as owners are added.
    for (guint i = 0; i < table->unsaved->len; i++) {
        struct site *site = table->unsaved->pdata[i];
        give_number(process, site);
        if (!site->stored)
            site->stored = describe(process, site);
    }
    g_ptr_array_sort(table->unsaved, compare_numbers);

    g_auto(HistorySpan) span = history_span_new(process->tick);
    for (guint i = 0; i < table->unsaved->len; i++) {
        struct site *site = table->unsaved->pdata[i];
        write_site(store, process, site);
        add_point(&span, site, process->stored->rewrite);
        site->unsaved = false;
    }
    g_ptr_array_set_size(table->unsaved, 0);
    history_insert(store->recording, process->stored->row, &span);
}
