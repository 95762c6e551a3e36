// The sites of the process in focus, leaks first.
#include "top/view.h"

#include "report/wording.h"
#include "text/words.h"
#include "top/chart.h"

#include <stdlib.h>
#include <string.h>

enum { RATE_COLUMNS = 10 };

const char *const site_orders[] = {"leak", "live", "peak", "allocations", "churn", "growth", NULL};

// A search such as "pool.c:88" names the line that a site is shown by.
struct wanted_line {
    char *file;
    int line;
};

static bool site_matches(const struct top *top, const struct site *site,
                         const struct placement *placement, struct wanted_line wanted)
{
    const struct frame *blamed = placement->blamed;
    if (placement->node->matches || (site->acquirer && top_matches(top, site->acquirer)))
        return true;
    if (wanted.file && blamed && blamed->file && (!wanted.line || blamed->line == wanted.line) &&
        g_str_has_suffix(blamed->file, wanted.file))
        return true;
    for (guint i = 0; site->labels && i < site->labels->len; i++)
        if (top_matches(top, g_array_index(site->labels, struct label_count, i).label))
            return true;
    return false;
}

GArray *sites_chosen(const struct top *top)
{
    const struct snapshot *shown = top->feed.shown;
    const char *search = top->search->str;
    const char *colon = strrchr(search, ':');
    g_autofree char *file = colon && colon > search ? g_strndup(search, colon - search) : NULL;
    struct wanted_line wanted = {file, file ? (int)strtol(colon + 1, NULL, 10) : 0};
    if (*search)
        call_tree_search(shown->tree, search);
    GArray *chosen = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < shown->process->sites->len; i++) {
        const struct site *site = shown->process->sites->pdata[i];
        if ((!top->kind || site->kind == top->kind) &&
            (!*search ||
             site_matches(top, site, &g_array_index(shown->placements, struct placement, i),
                          wanted)))
            g_array_append_val(chosen, i);
    }
    return chosen;
}

static int order_of(const struct top *top)
{
    return top->places[VIEW_SITES].order;
}

// Unless something narrower was asked for, the stacks of one finding take one row, and the heap
// inside a statement or a connection is counted with it.
static bool folds(const struct top *top)
{
    return (order_of(top) == RANK_LEAK || order_of(top) == ORDER_GROWTH) && top->search->len == 0;
}

static int compare_growth(const void *left, const void *right)
{
    double weights[2];
    for (int i = 0; i < 2; i++) {
        const struct row *row = i ? right : left;
        weights[i] = kind_gravity(row->site->kind, (double)row->growth, (double)row->growth);
    }
    return (weights[0] < weights[1]) - (weights[0] > weights[1]);
}

static void list(struct top *top)
{
    const struct process *process = top_process(top);
    int order = order_of(top);
    enum ranking ranking = order == ORDER_GROWTH ? RANK_LEAK : order;
    g_autoptr(GArray) chosen = sites_chosen(top);
    g_autoptr(GPtrArray) sites = g_ptr_array_sized_new(chosen->len);
    for (guint i = 0; i < chosen->len; i++)
        g_ptr_array_add(sites, process->sites->pdata[g_array_index(chosen, guint, i)]);
    if (ranking != RANK_LEAK)
        sites_sort(sites, ranking);

    GHashTable *baseline = mark_baseline(top->mark, process);
    g_autoptr(GHashTable) rows_of_parts = g_hash_table_new(NULL, NULL);
    bool folding = folds(top);
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        int64_t growth = baseline ? mark_growth(baseline, site) : 0;
        if ((folding && !top->kind && site_is_inside_owner(site)) ||
            (!site->live && !site->part && !growth && site_weight(site, ranking) <= 0))
            continue;
        bool shares = folding && site->part &&
                      site->kind == ((struct site *)site->part->sites->pdata[0])->kind;
        guint place = shares ? GPOINTER_TO_UINT(g_hash_table_lookup(rows_of_parts, site->part)) : 0;
        if (!place) {
            g_array_append_vals(top->rows, &(struct row){site->number + 1ULL, site}, 1);
            place = top->rows->len;
            if (shares)
                g_hash_table_insert(rows_of_parts, site->part, GUINT_TO_POINTER(place));
        }
        struct row *row = &g_array_index(top->rows, struct row, place - 1);
        row->members++;
        row->live += site->live;
        row->bytes += site->live_bytes + site->owned_bytes;
        row->growth += growth;
    }
    if (order == ORDER_GROWTH)
        g_array_sort(top->rows, compare_growth);
}

// What the sites of a row have between them.
struct totals {
    double trend[SITE_TREND_POINTS];
    int64_t held;
    int64_t old;
    int64_t lost; // UNKNOWN unless a scan saw them.
    int64_t retained;
};

static struct totals totals_of(const struct row *row)
{
    struct totals totals = {.lost = UNKNOWN, .retained = UNKNOWN};
    guint count = row->members > 1 ? row->site->part->sites->len : 1;
    for (guint i = 0; i < count; i++) {
        const struct site *site = row->members > 1 ? row->site->part->sites->pdata[i] : row->site;
        int64_t held = site_weight(site, RANK_LIVE);
        uint8_t last = site->trend[SITE_TREND_POINTS - 1];
        double unit = last ? (double)held / last : (double)site_weight(site, RANK_PEAK) / UINT8_MAX;
        for (int point = 0; point < SITE_TREND_POINTS; point++)
            totals.trend[point] += site->trend[point] * unit;
        totals.held += held;
        totals.old += kind_traits[site->kind].sized ? site->old_bytes : site->old;
        if (site->scan) {
            totals.lost = MAX(totals.lost, 0) + site->scan->lost_bytes;
            totals.retained = MAX(totals.retained, 0) + site->scan->retained_bytes;
        }
    }
    return totals;
}

static void draw_trend(struct cells *cells, enum ink ink, const struct totals *totals)
{
    double most = 1e-9;
    uint8_t levels[SITE_TREND_POINTS];
    for (int i = 0; i < SITE_TREND_POINTS; i++)
        most = MAX(most, totals->trend[i]);
    for (int i = 0; i < SITE_TREND_POINTS; i++)
        levels[i] = (uint8_t)MAX(totals->trend[i] > 0, totals->trend[i] / most * UINT8_MAX);
    struct pen pen = cell_take(cells);
    chart_sparkline(&pen, cell_ink(cells, ink), levels, SITE_TREND_POINTS, pen.end - pen.x);
}

static void draw_location(const struct row *row, struct cells *cells)
{
    const struct site *site = row->site;
    struct pen pen = cell_take(cells);
    g_autofree struct stack *stack = site_stack(site);
    const struct finding_part *part = site->part;
    // The stack that opened a pool's socket names only its first borrower.
    const struct frame *frame = stack_blamed(part && part->last_use ? part->stack : stack);
    if (site->origin != ORIGIN_SEEN || !frame) {
        g_autofree char *location = stack_site_location(site, stack);
        pen_say(&pen, cell_ink(cells, INK_FAINT), "%s", location);
        return;
    }
    frame_draw(&pen, frame, cell_ink(cells, part ? INK_STRONG : INK_PLAIN),
               cell_ink(cells, part ? INK_ACCENT : INK_FAINT));

    enum { LEAST_ROOM = 11 };
    enum ink ink = cell_ink(cells, INK_FAINT);
    if (part && part->last_use && pen.end - pen.x >= LEAST_ROOM)
        pen_say(&pen, ink, "  last use");
    else if (row->members > 1 && pen.end - pen.x >= LEAST_ROOM)
        pen_say(&pen, ink, "  %s stacks", words_short_count(row->members).text);
    const char *label = kind_traits[site->kind].collected ? site->acquirer : NULL;
    if (site->labels && site->labels->len)
        label = g_array_index(site->labels, struct label_count, 0).label;
    if (label && pen.end - pen.x >= LEAST_ROOM)
        pen_say(&pen, ink, "  %s", label);
}

static void draw_scanned(struct cells *cells, enum ink ink, int64_t bytes)
{
    cell_say(cells, bytes > 0 ? ink : INK_FAINT, "%s",
             bytes == UNKNOWN ? "" : words_bytes((double)bytes).text);
}

static void draw(G_GNUC_UNUSED const struct top *top, const struct row *row, struct cells *cells)
{
    const struct site *site = row->site;
    struct totals totals = totals_of(row);
    bool grave = site->verdict >= VERDICT_SUSPECT;
    cell_say_verdict(cells, site->verdict);
    const char *about = site->estimated ? "~" : "";
    cell_say(cells, INK_PLAIN, "%s%s", about, words_amount(site->kind, totals.held).text);
    cell_say(cells, INK_PLAIN, "%s", kind_traits[site->kind].name);
    cell_say(cells, INK_PLAIN, "%s%s", about, words_short_count((double)row->live).text);
    bool has_bytes = kind_traits[site->kind].sized || row->bytes;
    cell_say(cells, INK_PLAIN, "%s", has_bytes ? words_bytes((double)row->bytes).text : "");
    cell_say(cells, INK_FAINT, "%s",
             totals.held ? words_percent(totals.old, totals.held).text : "");
    draw_scanned(cells, INK_ALARM, totals.lost);
    draw_scanned(cells, INK_PLAIN, totals.retained);

    enum ink ink = grave ? verdict_ink(site->verdict) : INK_PLAIN;
    struct finding_figures rate = {.growth_per_hour = site->growth_per_hour,
                                   .growth_bytes_per_hour = site->growth_bytes_per_hour};
    if (row->members > 1)
        rate = site->part->figures;
    g_autofree char *growth = wording_growth(site->kind, &rate);
    if (!*growth && totals.lost > 0)
        cell_say(cells, ink, "lost");
    else if (strlen(growth) > RATE_COLUMNS && !kind_traits[site->kind].sized)
        cell_say(cells, ink, "+%s/h", words_short_count(rate.growth_per_hour).text);
    else
        cell_say(cells, ink, "%s", growth);
    cell_say(cells, INK_ACCENT, "%s%s",
             row->growth < 0 ? "-"
             : row->growth   ? "+"
                             : "",
             row->growth ? words_amount(site->kind, llabs(row->growth)).text : "");
    cell_say(cells, INK_ACCENT, "%s", words_amount(site->kind, site_weight(site, RANK_PEAK)).text);
    for (enum ranking ranking = RANK_ALLOCATIONS; ranking <= RANK_CHURN; ranking++) {
        int64_t count = site_weight(site, ranking);
        cell_say(cells, INK_ACCENT, "%s", count < 0 ? "?" : words_short_count((double)count).text);
    }
    for (int width = 0; width < 2; width++)
        draw_trend(cells, grave ? ink : INK_DIM, &totals);
    draw_location(row, cells);
}

static bool was_scanned(const struct top *top)
{
    return top_process(top)->scans->len > 0;
}

static bool by_peak(const struct top *top)
{
    return order_of(top) == RANK_PEAK;
}

static bool by_allocations(const struct top *top)
{
    return order_of(top) == RANK_ALLOCATIONS;
}

static bool by_churn(const struct top *top)
{
    return order_of(top) == RANK_CHURN;
}

static bool shows_growth(const struct top *top)
{
    return (order_of(top) <= RANK_LIVE || order_of(top) == ORDER_GROWTH) &&
           mark_baseline(top->mark, top_process(top));
}

static bool shows_rate(const struct top *top)
{
    return !shows_growth(top) && (order_of(top) <= RANK_LIVE || order_of(top) == ORDER_GROWTH);
}

static const struct column columns[] = {
    {"VERDICT", -9},
    {"HOLDS", 8, .until_width = 100},
    {"KIND", -10, 48},
    {"LIVE", 6, 100},
    {"SIZE", 7, 100},
    {"OLD", 4, 120},
    {"LOST", 7, 100, was_scanned},
    {"RETAINS", 7, 140, was_scanned},
    {"RATE", RATE_COLUMNS, 72, shows_rate},
    {"SINCE MARK", 10, 0, shows_growth},
    {"PEAK", 10, 0, by_peak},
    {"ACQUIRED", 10, 0, by_allocations},
    {"CHURN", 10, 0, by_churn},
    {"TREND", -6, 64, .until_width = 120},
    {"TREND", -SITE_TREND_POINTS, 120},
    {"SITE"},
    {0},
};

const struct view sites_view = {
    .name = "Sites",
    .columns = columns,
    .orders = site_orders,
    .when_empty = "No site to show.",
    .list = list,
    .draw = draw,
};
