// Sockets by peer, and statements by SQL.
#include "top/view.h"

#include "text/words.h"

enum { ORDER_COUNT, ORDER_AGE };

static const char *const orders[] = {"count", "age", NULL};

static int compare_rows(const void *left, const void *right, void *order)
{
    const struct row *a = left;
    const struct row *b = right;
    if (*(int *)order == ORDER_AGE)
        return (a->age_s < b->age_s) - (a->age_s > b->age_s);
    return (a->live < b->live) - (a->live > b->live);
}

static void sort_rows(struct top *top)
{
    g_array_sort_with_data(top->rows, compare_rows, &top->places[top->view].order);
}

static void draw_shared(const struct row *row, struct cells *cells)
{
    cell_say_verdict(cells, row->site->verdict);
    cell_say(cells, INK_PLAIN, "%s", words_count(row->live).text);
    cell_say(cells, INK_PLAIN, "%s", row->age_s < 0 ? "" : words_duration(row->age_s).text);
}

static void draw_site(const struct row *row, struct cells *cells)
{
    g_autofree struct stack *stack = site_stack(row->site);
    struct pen pen = cell_take(cells);
    g_autofree char *location = stack_site_location_within(row->site, stack, pen.end - pen.x);
    pen_say(&pen, cell_ink(cells, INK_FAINT), "%s", location);
}

static void list_peers(struct top *top)
{
    const GPtrArray *peers = top_process(top)->peers;
    for (guint i = 0; i < peers->len; i++) {
        const struct peer *peer = peers->pdata[i];
        const struct handle *oldest = peer->handles->pdata[0];
        struct row row = {(uint64_t)g_str_hash(peer->label) * 4 + 1 + peer->outgoing, oldest->site,
                          peer, peer->live, .age_s = oldest->age_s};
        for (guint j = 0; j < peer->handles->len; j++) {
            const struct handle *handle = peer->handles->pdata[j];
            row.bytes += MAX(handle->unread_bytes, 0);
            if (handle->site->verdict > row.site->verdict)
                row.site = handle->site;
        }
        if (top_matches(top, peer->label))
            g_array_append_val(top->rows, row);
    }
    sort_rows(top);
}

// Its handles' states are shared texts, so their addresses stand for them.
static void draw_states(const struct peer *peer, struct cells *cells)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const char *commonest = "";
    guint most = 0;
    for (guint i = 0; i < peer->handles->len; i++) {
        const struct handle *handle = peer->handles->pdata[i];
        const char *state = handle->state ?: handle->role ?: "";
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, state)) + 1;
        g_hash_table_insert(counts, (void *)state, GUINT_TO_POINTER(count));
        commonest = count > most ? state : commonest;
        most = MAX(most, count);
    }
    cell_say(cells, g_str_equal(commonest, "CLOSE_WAIT") ? INK_CAUTION : INK_PLAIN, "%s%s",
             commonest, most < peer->handles->len ? "+" : "");
}

static void draw_peer(G_GNUC_UNUSED const struct top *top, const struct row *row,
                      struct cells *cells)
{
    const struct peer *peer = row->item;
    draw_shared(row, cells);
    draw_states(peer, cells);
    cell_say(cells, INK_PLAIN, "%s", row->bytes ? words_bytes((double)row->bytes).text : "");
    struct pen pen = cell_take(cells);
    pen_say(&pen, cell_ink(cells, INK_STRONG), "%s", peer->label);
    if (peer->diagnosis)
        pen_say(&pen, cell_ink(cells, verdict_ink(peer->diagnosis->verdict)), "  %s",
                condition_name(peer->diagnosis->condition));
    draw_site(row, cells);
}

static struct row *statement_row(struct top *top, GHashTable *places, const char *sql)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, sql));
    if (!place) {
        g_array_append_vals(
            top->rows, &(struct row){g_str_hash(sql) + 1ULL, .item = sql, .age_s = UNKNOWN}, 1);
        place = top->rows->len;
        g_hash_table_insert(places, (void *)sql, GUINT_TO_POINTER(place));
    }
    return &g_array_index(top->rows, struct row, place - 1);
}

// Sites come gravest first, and the first that has some SQL stands for it.
static void count_statements(struct top *top, GHashTable *places, struct site *site,
                             const char *sql, int64_t live)
{
    if (live <= 0 || !top_matches(top, sql))
        return;
    struct row *row = statement_row(top, places, sql);
    row->site = row->site ?: site;
    row->live += live;
    for (guint i = 0; site->handles && i < site->handles->len; i++) {
        const struct handle *handle = site->handles->pdata[i];
        if (g_strcmp0(handle->label, sql) == 0)
            row->age_s = MAX(row->age_s, handle->age_s);
    }
}

static void list_statements(struct top *top)
{
    const struct process *process = top_process(top);
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; !process->rewound && i < process->sites->len; i++) {
        struct site *site = process->sites->pdata[i];
        if (!kind_traits[site->kind].has_sql)
            continue;
        int64_t unlisted = site->live;
        for (guint j = 0; site->labels && j < site->labels->len; j++) {
            const struct label_count *count = &g_array_index(site->labels, struct label_count, j);
            count_statements(top, places, site, count->label, count->live);
            unlisted -= count->live;
        }
        count_statements(top, places, site, "[other SQL]", unlisted);
    }
    sort_rows(top);
}

static void draw_statement(G_GNUC_UNUSED const struct top *top, const struct row *row,
                           struct cells *cells)
{
    draw_shared(row, cells);
    cell_say(cells, INK_STRONG, "%s", (const char *)row->item);
    draw_site(row, cells);
}

const struct view peers_view = {
    .name = "Peers",
    .columns = (const struct column[]){{"VERDICT", -9},
                                       {"OPEN", 6},
                                       {"OLDEST", 11},
                                       {"STATE", -12, 64},
                                       {"UNREAD", 7, 72},
                                       {"PEER"},
                                       {"SITE", -40, 130},
                                       {0}},
    .orders = orders,
    .when_empty = "This process holds no sockets.",
    .lists_handles = true,
    .list = list_peers,
    .draw = draw_peer,
};

const struct view statements_view = {
    .name = "SQL",
    .columns =
        (const struct column[]){
            {"VERDICT", -9}, {"OPEN", 9}, {"OLDEST", 11}, {"SQL"}, {"SITE", -40, 130}, {0}},
    .orders = orders,
    .when_empty = "This process holds no prepared statements.",
    .lists_handles = true,
    .list = list_statements,
    .draw = draw_statement,
};
