// The state of `tenure top`, and the parts of its screen.
#pragma once

#include "top/feed.h"
#include "top/mark.h"
#include "top/screen.h"

enum view_number { VIEW_SITES, VIEW_PROCESSES, VIEW_PEERS, VIEW_STATEMENTS, VIEW_TREE, VIEW_COUNT };

// What covers the overview and the table.
enum sheet { SHEET_NONE, SHEET_SITE, SHEET_HELP, SHEET_WARNINGS };

// The views of sites are ordered by a ranking, or by this.
enum { ORDER_GROWTH = RANK_COUNT };

// One line of a table. Each view uses the fields that it needs.
struct row {
    uint64_t id;       // The same in the next snapshot, so that the cursor can follow it.
    struct site *site; // What Enter opens, or NULL.
    const void *item;
    int64_t live;
    int64_t bytes;
    int64_t growth;
    double age_s;
    int members; // How many sites it stands for.
    int indent;
    bool expanded;
};

struct place_in_view {
    int cursor;
    int first_shown;
    int order;
    uint64_t followed; // The id of the row under the cursor.
};

struct top {
    struct feed feed;
    GMainLoop *loop;

    enum view_number view;
    struct place_in_view places[VIEW_COUNT];
    GArray *rows; // Of struct row, for the view.
    int page_rows;
    bool charts_hidden;

    enum sheet sheet;
    int sheet_scroll;
    uint32_t open_site; // Its number.

    enum kind kind; // KIND_NONE for all.
    GString *search;
    bool typing;
    struct mark *mark;
    GHashTable *unfolded; // By the id of a row of the tree: what the user chose.
    guint tree_grower;    // The idle source that reads stacks.
    bool scanning;
    char *message; // Takes the key bar's place until the next key.
};

static inline struct process *top_process(const struct top *top)
{
    return top->feed.shown->process;
}

// top.c
void top_relist(struct top *top);
void top_move_cursor(struct top *top, int to);
struct row *top_row(const struct top *top); // The one under the cursor, or NULL.
void top_focus(struct top *top, struct process *process);
void top_hold_focus(struct top *top); // Stops the focus from following the gravest finding.
void top_say(struct top *top, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool top_matches(const struct top *top, const char *text);
enum ink verdict_ink(enum verdict verdict);

// keys.c
void keys_press(struct top *top, int key);

// scan_key.c
void scan_start(struct top *top);

// layout.c
void layout_draw(struct top *top);

// overview.c: returns how many rows it took.
int overview_draw(const struct top *top, struct area area);

// Each sheet draws itself whole, from the area's first row, and returns how many rows that took.
int site_sheet_draw(const struct top *top, struct area area);
int help_sheet_draw(struct area area);
int warnings_sheet_draw(const struct top *top, struct area area);

// text_sheets.c: each draws at `row` of a sheet, and moves it on.
void sheet_heading(struct area area, int *row, const char *title);
void sheet_paragraph(struct area area, int *row, enum ink ink, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

// stack_section.c
void frame_draw(struct pen *pen, const struct frame *frame, enum ink name_ink, enum ink place_ink);

// Returns the row after it.
int stack_section_draw(const struct process *process, const struct stack *stack, struct area area,
                       int row);
