#include "model/history_store.h"

enum { MARK_SPACING_BYTES = 96 };
static const uint32_t NO_SITE = UINT32_MAX;

// A place to resume unpacking: the point at `offset` follows that of `site`.
struct mark {
    uint32_t site;
    uint32_t offset;
};

struct packed_row {
    struct history_row head; // The first point at or after the site last asked for.
    uint8_t *start;
    const uint8_t *next;
    const uint8_t *end;
    GArray *marks; // Laid as the cursor first passes.
    size_t next_mark_offset;
};

struct history_store {
    GArray *rows;
    GArray *head_sites; // Apart from the rows, because most reads need nothing else of most rows.
    GArray *found;
    uint32_t last_site;
    bool damaged;
};

static void row_clear(void *item)
{
    struct packed_row *row = item;
    g_free(row->start);
    g_array_unref(row->marks);
}

struct history_store *history_store_new(void)
{
    struct history_store *store = g_new0(struct history_store, 1);
    store->rows = g_array_new(false, false, sizeof(struct packed_row));
    g_array_set_clear_func(store->rows, row_clear);
    store->head_sites = g_array_new(false, false, sizeof(uint32_t));
    store->found = g_array_new(false, false, sizeof(struct history_row));
    return store;
}

void history_store_free(struct history_store *store)
{
    g_array_unref(store->rows);
    g_array_unref(store->head_sites);
    g_array_unref(store->found);
    g_free(store);
}

static void advance(struct history_store *store, struct packed_row *row)
{
    size_t offset = row->next - row->start;
    if (offset >= row->next_mark_offset) {
        g_array_append_vals(row->marks, &(struct mark){row->head.point.site, offset}, 1);
        row->next_mark_offset = offset + MARK_SPACING_BYTES;
    }
    bool more = row->next < row->end;
    if (more && history_point_next(&row->next, row->end, &row->head.point))
        return;
    store->damaged |= more;
    row->head.point.site = NO_SITE;
}

void history_store_add(struct history_store *store, uint32_t first_tick, uint32_t tick,
                       const void *points, size_t bytes)
{
    if (bytes == 0)
        return;
    struct packed_row row = {
        .head = {first_tick, tick},
        .start = g_memdup2(points, bytes),
        .marks = g_array_new(false, false, sizeof(struct mark)),
    };
    row.next = row.start;
    row.end = row.start + bytes;
    store->damaged |= first_tick > tick;
    advance(store, &row);
    g_array_append_val(store->rows, row);
    g_array_append_val(store->head_sites, row.head.point.site);
    g_array_set_size(store->found, store->rows->len);
}

static void jump_before(struct history_store *store, struct packed_row *row, uint32_t site)
{
    const struct mark *marks = (const struct mark *)row->marks->data;
    guint low = 0;
    for (guint high = row->marks->len; high - low > 1;) {
        guint middle = (low + high) / 2;
        if (marks[middle].site < site)
            low = middle;
        else
            high = middle;
    }
    row->head.point.site = marks[low].site;
    row->next = row->start + marks[low].offset;
    advance(store, row);
}

const struct history_row *history_store_read(struct history_store *store, uint32_t site,
                                             size_t *count)
{
    enum { NEAR = 32 };
    struct history_row *found = (struct history_row *)store->found->data;
    uint32_t *heads = (uint32_t *)store->head_sites->data;
    bool backwards = site < store->last_site;
    size_t filled = 0;
    for (guint i = 0, rows = site == NO_SITE ? 0 : store->rows->len; i < rows; i++) {
        if (heads[i] > site && !backwards)
            continue;
        struct packed_row *row = &g_array_index(store->rows, struct packed_row, i);
        if (backwards || site - heads[i] > NEAR)
            jump_before(store, row, site);
        while (row->head.point.site < site)
            advance(store, row);
        heads[i] = row->head.point.site;
        if (heads[i] == site)
            found[filled++] = row->head;
    }
    store->last_site = site;
    *count = filled;
    return found;
}

bool history_store_damaged(const struct history_store *store)
{
    return store->damaged;
}
