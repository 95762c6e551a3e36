// Changes of state that several keys and views share.
#include "top/view.h"

#include <string.h>

enum { TREE_SLICE_US = 10000 };

const struct view *const views[VIEW_COUNT] = {
    &sites_view, &processes_view, &peers_view, &statements_view, &tree_view,
};

enum ink verdict_ink(enum verdict verdict)
{
    static const enum ink inks[VERDICT_COUNT] = {INK_GOOD, INK_FAINT, INK_PLAIN, INK_CAUTION,
                                                 INK_ALARM};
    return inks[verdict];
}

bool top_matches(const struct top *top, const char *text)
{
    return top->search->len == 0 || (text && strcasestr(text, top->search->str));
}

void top_say(struct top *top, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(top->message);
    top->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

struct row *top_row(const struct top *top)
{
    return top->rows->len ? &g_array_index(top->rows, struct row, top->places[top->view].cursor)
                          : NULL;
}

void top_move_cursor(struct top *top, int to)
{
    struct place_in_view *place = &top->places[top->view];
    place->cursor = MAX(MIN(to, (int)top->rows->len - 1), 0);
    place->followed = place->cursor ? top_row(top)->id : 0;
}

// Stacks are read in slices, between keys.
static gboolean grow_tree(void *data)
{
    struct top *top = data;
    snapshot_grow_tree(top->feed.shown, TREE_SLICE_US);
    if (top->feed.wish.tree && !snapshot_has_tree(top->feed.shown))
        return G_SOURCE_CONTINUE;
    top->tree_grower = 0;
    top_relist(top);
    layout_draw(top);
    return G_SOURCE_REMOVE;
}

void top_relist(struct top *top)
{
    bool searches_stacks = top->view == VIEW_SITES && top->search->len;
    top->feed.wish.tree = top->view == VIEW_TREE || searches_stacks;
    g_array_set_size(top->rows, 0);
    if (top->feed.wish.tree)
        snapshot_grow_tree(top->feed.shown, TREE_SLICE_US);
    if (top->feed.wish.tree && !snapshot_has_tree(top->feed.shown)) {
        top->tree_grower = top->tree_grower ?: g_idle_add(grow_tree, top);
        return;
    }
    views[top->view]->list(top);

    // A cursor on the first row stays there. Elsewhere it follows its row.
    const struct place_in_view *place = &top->places[top->view];
    int cursor = place->cursor;
    for (guint i = 0; place->followed && i < top->rows->len; i++)
        if (g_array_index(top->rows, struct row, i).id == place->followed)
            cursor = (int)i;
    top_move_cursor(top, cursor);
}

void top_hold_focus(struct top *top)
{
    top->feed.wish.focus = process_key_of(top_process(top));
}

void top_focus(struct top *top, struct process *process)
{
    g_autoptr(GError) error = NULL;
    if (process != top_process(top)) {
        if (!snapshot_focus(top->feed.shown, process, &error))
            top_say(top, "%s", error->message);
        for (enum view_number view = 0; view < VIEW_COUNT; view++)
            if (view != VIEW_PROCESSES)
                top->places[view] = (struct place_in_view){.order = top->places[view].order};
    }
    top_hold_focus(top);
    if (top->feed.wish.moment)
        feed_hurry(&top->feed); // For the rest of its timeline.
    top->sheet = SHEET_NONE;
    top_relist(top);
}
