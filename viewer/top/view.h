// The tables under the overview. A new one needs an entry in `views`.
#pragma once

#include "top/top.h"

struct column {
    const char *title;
    int width;      // Negative to align left. Zero takes an equal share of what is left.
    int from_width; // The narrowest screen that has it.
    bool (*wanted)(const struct top *top);
    int until_width; // If not zero, the narrowest screen that no longer has it.
};

// The cells of one row, which are written in the order of the columns, shown or not.
struct cells {
    const int *widths; // Zero for a column that is not shown.
    const struct column *column;
    struct pen pen;
    bool selected;
};

struct view {
    const char *name;
    const struct column *columns; // Ends with a NULL title.
    const char *const *orders;    // Ends with NULL.
    const char *when_empty;
    bool lists_handles;
    void (*list)(struct top *top); // Appends to the rows.
    void (*draw)(const struct top *top, const struct row *row, struct cells *cells);
};

extern const struct view sites_view, processes_view, peers_view, statements_view, tree_view;
extern const struct view *const views[VIEW_COUNT];

// table.c
void table_draw(struct top *top, struct area area);
void cell_say(struct cells *cells, enum ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);

void cell_say_verdict(struct cells *cells, enum verdict verdict);

// For a cell that draws itself, in inks that have passed through cell_ink.
struct pen cell_take(struct cells *cells);
enum ink cell_ink(const struct cells *cells, enum ink ink);

// view_sites.c
extern const char *const site_orders[];

// The sites that pass the kind filter and the search, as indexes of the process's. For
// g_array_unref.
GArray *sites_chosen(const struct top *top);

// view_tree.c: false if the row under the cursor is already so, or has no children.
bool tree_unfold(struct top *top, bool unfold);
void tree_go_to_parent(struct top *top);
