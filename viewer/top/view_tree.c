// The call tree of the process in focus. It opens with its heavy and leaking branches unfolded.
#include "top/view.h"

#include "text/words.h"
#include "top/chart.h"

enum { NOTABLE_SHARE = 10, NOT_CHOSEN = 0, CHOSE_FOLDED, CHOSE_UNFOLDED };

// Bytes and handles cannot be added up, so without a filter the tree is of the two heaps.
static enum kind kind_weighed(const struct top *top)
{
    return top->kind ?: KIND_HEAP;
}

static void weigh(const struct top *top)
{
    const struct snapshot *shown = top->feed.shown;
    int order = top->places[VIEW_TREE].order;
    GHashTable *baseline = mark_baseline(top->mark, shown->process);
    g_autoptr(GArray) chosen = sites_chosen(top);
    call_tree_clear(shown->tree);
    for (guint i = 0; i < chosen->len; i++) {
        guint index = g_array_index(chosen, guint, i);
        struct site *site = shown->process->sites->pdata[index];
        if (!top->kind && !kind_is_allocation(site->kind))
            continue;
        int64_t weight = order != ORDER_GROWTH ? site_weight(site, order)
                         : baseline            ? mark_growth(baseline, site)
                                               : 0;
        call_node_charge(g_array_index(shown->placements, struct placement, index).node, weight,
                         site->verdict >= VERDICT_SUSPECT, site);
    }
    call_tree_sum(shown->tree);
}

static bool is_unfolded(const struct top *top, const struct row *row)
{
    const struct call_node *root = top->feed.shown->tree->root;
    const struct call_node *node = row->item;
    int choice = GPOINTER_TO_INT(g_hash_table_lookup(top->unfolded, GSIZE_TO_POINTER(row->id)));
    if (choice != NOT_CHOSEN)
        return choice == CHOSE_UNFOLDED;
    // A library's insides wait to be asked for.
    bool entered_library = node->frame->role != FRAME_PROGRAM && node->parent->frame &&
                           node->parent->frame->role == FRAME_PROGRAM && !top->search->len;
    for (const struct call_node *below = node; entered_library && below; below = below->first_child)
        entered_library = below->frame->role != FRAME_PROGRAM;
    return !entered_library && (node->weight > root->weight / NOTABLE_SHARE ||
                                node->leaked > root->leaked / NOTABLE_SHARE);
}

static int compare_leaked(const void *left, const void *right)
{
    const struct call_node *a = *(struct call_node *const *)left;
    const struct call_node *b = *(struct call_node *const *)right;
    return (a->leaked < b->leaked) - (a->leaked > b->leaked);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than a stack.
static void list_below(struct top *top, const GPtrArray *children, uint64_t parent_id, int indent)
{
    if (top->places[VIEW_TREE].order == RANK_LEAK)
        g_ptr_array_sort((GPtrArray *)children, compare_leaked);
    for (guint i = 0; i < children->len; i++) {
        const struct call_node *node = children->pdata[i];
        const struct frame *frame = node->frame;
        uint64_t name = frame->function ? g_str_hash(frame->function) : (uint64_t)frame->address;
        struct row row = {id_mix(parent_id, name), node->heaviest, node, .indent = indent};
        for (const struct call_node *child = node->first_child; child && !row.members;
             child = child->next_sibling)
            row.members = child->weight > 0;
        row.expanded = row.members && is_unfolded(top, &row);
        g_array_append_val(top->rows, row);
        if (!row.expanded)
            continue;
        // A run of calls with no branch stays in one column.
        g_autoptr(GPtrArray) below = call_node_children(node);
        list_below(top, below, row.id, indent + (below->len > 1 || children->len > 1));
    }
}

static void list(struct top *top)
{
    weigh(top);
    g_autoptr(GPtrArray) outermost = call_node_children(top->feed.shown->tree->root);
    list_below(top, outermost, 1, 0);
}

bool tree_unfold(struct top *top, bool unfold)
{
    const struct row *row = top_row(top);
    if (!row || !row->members || row->expanded == unfold)
        return false;
    g_hash_table_insert(top->unfolded, GSIZE_TO_POINTER(row->id),
                        GINT_TO_POINTER(unfold ? CHOSE_UNFOLDED : CHOSE_FOLDED));
    top_relist(top);
    return true;
}

void tree_go_to_parent(struct top *top)
{
    const struct row *row = top_row(top);
    for (int i = top->places[VIEW_TREE].cursor; row && i-- > 0;)
        if (g_array_index(top->rows, struct row, i).item ==
            ((const struct call_node *)row->item)->parent)
            top_move_cursor(top, i);
}

static void draw(const struct top *top, const struct row *row, struct cells *cells)
{
    const struct call_node *node = row->item;
    int64_t total = top->feed.shown->tree->root->weight;
    int order = top->places[VIEW_TREE].order;
    enum kind unit =
        order == RANK_ALLOCATIONS || order == RANK_CHURN ? KIND_NONE : kind_weighed(top);
    cell_say(cells, INK_PLAIN, "%s", words_amount(unit, node->weight).text);
    cell_say(cells, INK_FAINT, "%s", words_percent(node->weight, total).text);
    struct pen pen = cell_take(cells);
    chart_bar(&pen, cell_ink(cells, node->leaked > node->weight / 2 ? INK_ALARM : INK_OLD),
              (double)node->weight / (double)total, pen.end - pen.x, false);
    cell_say(cells, INK_ALARM, "%s", node->leaked ? words_amount(unit, node->leaked).text : "");

    pen = cell_take(cells);
    pen.x += MIN(row->indent * (pen.end < 100 ? 1 : 2), (pen.end - pen.x) / 2);
    const char *sign = row->expanded ? screen_glyph("▾", "-") : screen_glyph("▸", "+");
    pen_say(&pen, cell_ink(cells, INK_FAINT), "%s ", row->members ? sign : " ");
    g_autofree char *name = frame_short_name(node->frame);
    bool own = node->frame->role == FRAME_PROGRAM;
    pen_say(&pen, cell_ink(cells, own ? INK_STRONG : INK_PLAIN), "%s", name);
    const char *home = node->frame->file ?: node->frame->function ? node->frame->module : NULL;
    if (home && pen.end - pen.x >= (int)strlen(path_tail(home)) + 2)
        pen_say(&pen, cell_ink(cells, INK_FAINT), "  %s", path_tail(home));
}

const struct view tree_view = {
    .name = "Tree",
    .columns = (const struct column[]){{"TOTAL", 9},
                                       {"SHARE", 5},
                                       {"", -10, 64},
                                       {"LEAKING", 9},
                                       {"CALLS, OUTERMOST FIRST"},
                                       {0}},
    .orders = site_orders,
    .when_empty = "Nothing to weigh. Press f to choose another kind, or s another order.",
    .list = list,
    .draw = draw,
};
