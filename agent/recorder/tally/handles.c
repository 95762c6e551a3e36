#include "recorder/tally/handles.h"

#include "recorder/tally/labels.h"

#include <string.h>

struct handle_table *handles_new(struct site_table *sites, bool keep_sql_literals)
{
    struct handle_table *table = g_new0(struct handle_table, 1);
    table->sites = sites;
    table->keep_sql_literals = keep_sql_literals;
    table->pages = g_ptr_array_new_with_free_func(g_free);
    table->descriptors = g_hash_table_new(NULL, NULL);
    table->arrivals = g_ptr_array_new();
    table->grouped = g_ptr_array_new();
    return table;
}

void handles_free(struct handle_table *table)
{
    handles_drop_unseen(table, 0, UINT32_MAX);
    for (guint page = 0; page < table->pages->len; page++) {
        struct handle **slots = table->pages->pdata[page];
        for (size_t i = 0; slots && i < READER_ROWS_PER_PAGE; i++)
            g_free(slots[i]);
    }
    for (guint i = 0; i < table->grouped->len; i++) {
        struct handle_group *group = ((struct site *)table->grouped->pdata[i])->handles;
        g_hash_table_unref(group->labels);
        g_array_unref(group->departed);
        g_free(group);
    }
    g_ptr_array_unref(table->pages);
    g_hash_table_unref(table->descriptors);
    g_ptr_array_unref(table->arrivals);
    g_ptr_array_unref(table->grouped);
    g_free(table);
}

void handle_mark_unsaved(struct handle *handle)
{
    handle->unsaved = true;
    handle->site->handles->members_unsaved = true;
}

void handle_set_label(struct handle *handle, const char *text)
{
    struct handle_group *group = handle->site->handles;
    if (g_strcmp0(handle->label ? handle->label->text : NULL, text) == 0)
        return;
    if (handle->label && --handle->label->live == 0)
        g_hash_table_remove(group->labels, handle->label->text);
    handle->label = text ? g_hash_table_lookup(group->labels, text) : NULL;
    if (text && !handle->label) {
        size_t bytes = strlen(text) + 1;
        handle->label = g_malloc0(sizeof *handle->label + bytes);
        g_hash_table_insert(group->labels, memcpy(handle->label->text, text, bytes), handle->label);
    }
    if (text)
        handle->label->live++;
    group->labels_unsaved = true;
    handle_mark_unsaved(handle);
}

static void forget_descriptor(struct handle_table *table, struct handle *handle)
{
    if (g_hash_table_lookup(table->descriptors, GINT_TO_POINTER(handle->descriptor)) == handle)
        g_hash_table_remove(table->descriptors, GINT_TO_POINTER(handle->descriptor));
    handle->descriptor = -1;
}

void handles_drop(struct handle_table *table, struct handle *handle)
{
    struct site *site = handle->site;
    handle_set_label(handle, NULL);
    sites_change(table->sites, site, (struct cohort){handle->birth, -1, -handle->bytes});
    site->inherited -= (handle->flags & ROW_INHERITED) != 0;
    if (handle->link.data)
        g_queue_unlink(&site->handles->members, &handle->link);
    else
        g_ptr_array_remove_fast(table->arrivals, handle);
    if (handle->stored)
        g_array_append_val(site->handles->departed, handle->serial);
    site->handles->members_unsaved = true;
    forget_descriptor(table, handle);
    handle->site = NULL;
    if (!handle->slot)
        g_free(handle);
}

void handles_drop_unseen(struct handle_table *table, uint32_t first, uint32_t last)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct site *site = kind_traits[kind].descriptor ? table->sites->unseen[kind] : NULL;
        for (GList *link = site && site->handles ? site->handles->members.head : NULL; link;) {
            struct handle *handle = link->data;
            link = link->next;
            if ((uint32_t)handle->descriptor >= first && (uint32_t)handle->descriptor <= last)
                handles_drop(table, handle);
        }
    }
}

static struct handle *add_handle(struct handle_table *table, struct site *site,
                                 struct handle fields)
{
    if (!site->handles) {
        site->handles = g_new0(struct handle_group, 1);
        site->handles->labels = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
        site->handles->departed = g_array_new(false, false, sizeof(int64_t));
        g_ptr_array_add(table->grouped, site);
    }
    struct handle *handle = g_memdup2(&fields, sizeof fields);
    handle->site = site;
    handle->birth = MIN(handle->birth, table->sites->tick - 1);
    handle->activity = (struct socket_activity){NULL, -1, -1, -1};
    sites_change(table->sites, site, (struct cohort){handle->birth, 1, handle->bytes});
    if (handle->flags & ROW_INHERITED)
        site->inherited++;
    else
        site->short_lived--;
    if (handle->descriptor >= 0) {
        void *number = GINT_TO_POINTER(handle->descriptor);
        struct handle *previous = g_hash_table_lookup(table->descriptors, number);
        if (previous && !previous->slot)
            handles_drop(table, previous);
        g_hash_table_insert(table->descriptors, number, handle);
    }
    g_ptr_array_add(table->arrivals, handle);
    return handle;
}

struct handle *handles_add_unseen(struct handle_table *table, enum kind kind, int descriptor,
                                  uint64_t born_ns, bool inherited)
{
    return add_handle(table, sites_find(table->sites, SITE_UNSEEN(kind)),
                      (struct handle){.birth = inherited ? 0 : table->sites->tick,
                                      .born_ns = born_ns,
                                      .descriptor = descriptor,
                                      .flags = inherited ? ROW_INHERITED : 0});
}

struct handle *handles_add_listed(struct handle_table *table, struct site *site, uint64_t born_ns)
{
    site->acquired++; // No cell counts it.
    site->short_lived++;
    return add_handle(
        table, site,
        (struct handle){.birth = table->sites->tick, .born_ns = born_ns, .descriptor = -1});
}

void handles_set_clock(struct handle_table *table, int64_t skew_ns, int64_t started_us)
{
    table->skew_ns = skew_ns;
    table->started_us = started_us;
}

// A time outside the process's life is from a time namespace that it has entered since.
static uint64_t birth_time_ns(const struct handle_table *table, const struct ledger_row *row)
{
    enum { CLOCK_STEP_US = 20000 };
    int64_t born_ns = (int64_t)row->born_ns + table->skew_ns;
    int64_t now_ns = g_get_monotonic_time() * 1000;
    return born_ns / 1000 < table->started_us - CLOCK_STEP_US ? now_ns : MIN(born_ns, now_ns);
}

static struct handle *add_row(struct handle_table *table, uint32_t slot,
                              const struct ledger_row *row)
{
    struct site *site = row->site < SITE_UNSEEN(1) ? sites_find(table->sites, row->site) : NULL;
    if (!site || site->kind != row->kind) {
        reader_note_damage(table->sites->reader);
        return NULL;
    }
    bool is_descriptor = (row->flags & ROW_DESCRIPTOR) && row->key <= INT32_MAX;
    return add_handle(table, site,
                      (struct handle){.slot = slot,
                                      .sequence = row->sequence + 1,
                                      .birth = row->birth,
                                      .born_ns = birth_time_ns(table, row),
                                      .row_born_ns = row->born_ns,
                                      .key = row->key,
                                      .bytes = (int64_t)row->bytes,
                                      .descriptor = is_descriptor ? (int)row->key : -1,
                                      .flags = row->flags,
                                      .pool = (uint8_t)(row->scope >> DEMAND_SCOPE_SHIFT)});
}

static void update_from_row(struct handle_table *table, struct handle *handle,
                            const struct ledger_row *row)
{
    handle->activity.written |= handle->use_tick != row->use_tick;
    handle->use_tick = row->use_tick;
    if (handle->use_site != row->use_site || handle->thread_id != (pid_t)row->thread_id) {
        handle->thread_id = (pid_t)row->thread_id;
        handle->activity.written |= row->use_site != 0;
        handle->use_site = row->use_site;
        handle_mark_unsaved(handle);
    }
    if (handle->sequence == row->sequence)
        return;
    handle->sequence = row->sequence;
    handle->inode = 0; // The row may have been reused for an equal handle: see is_same_handle.
    // The flag goes when an interpreter's clean-up closes the descriptor.
    if (!(row->flags & ROW_DESCRIPTOR))
        forget_descriptor(table, handle);
    // A thread's size is its stack's, which the recorder measures.
    int64_t bytes = kind_traits[row->kind].has_stack ? handle->bytes : (int64_t)row->bytes;
    sites_change(table->sites, handle->site,
                 (struct cohort){handle->birth, 0, bytes - handle->bytes});
    handle->bytes = bytes;
    handle->flags = (row->flags & ~ROW_INHERITED) | (handle->flags & ROW_INHERITED);
    struct ledger_socket_label socket;
    if (socket_of_row(row, &socket))
        handle->role = socket.role;
    g_autofree char *label = label_of_row(row, table->keep_sql_literals);
    if (label || !handle->label_is_from_proc) {
        handle_set_label(handle, label);
        handle->label_is_from_proc = false;
    }
    handle_mark_unsaved(handle);
}

// The clock is coarse, but a row that is reused within one of its steps holds an equal handle.
static bool is_same_handle(const struct handle *handle, const struct ledger_row *row)
{
    if (!handle->site)
        return handle->sequence == row->sequence;
    return row->kind == handle->site->kind && row->site == handle->site->id &&
           row->born_ns == handle->row_born_ns && row->key == handle->key;
}

void handles_fold_row(struct handle_table *table, uint32_t slot, const struct ledger_row *row)
{
    uint32_t page = slot / READER_ROWS_PER_PAGE;
    if (page >= table->pages->len)
        g_ptr_array_set_size(table->pages, (int)page + 1);
    if (!table->pages->pdata[page])
        table->pages->pdata[page] = g_new0(struct handle *, READER_ROWS_PER_PAGE);
    struct handle **place =
        (struct handle **)table->pages->pdata[page] + slot % READER_ROWS_PER_PAGE;

    if (*place && !is_same_handle(*place, row)) {
        if ((*place)->site)
            handles_drop(table, *place);
        g_clear_pointer(place, g_free);
    }
    if (!*place && row->kind != KIND_NONE)
        *place = add_row(table, slot, row);
    if (*place && (*place)->site)
        update_from_row(table, *place, row);
}

static int compare_births(const void *left, const void *right)
{
    const struct handle *a = *(struct handle *const *)left;
    const struct handle *b = *(struct handle *const *)right;
    return (a->born_ns > b->born_ns) - (a->born_ns < b->born_ns);
}

void handles_settle(struct handle_table *table)
{
    g_ptr_array_sort(table->arrivals, compare_births);
    for (guint i = 0; i < table->arrivals->len; i++) {
        struct handle *handle = table->arrivals->pdata[i];
        handle->serial = ++table->last_serial;
        handle->link.data = handle;
        g_queue_push_tail_link(&handle->site->handles->members, &handle->link);
        handle_mark_unsaved(handle);
    }
    g_ptr_array_set_size(table->arrivals, 0);
}
