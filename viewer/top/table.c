// Draws the rows of any view under its column titles.
#include "top/view.h"

#include <stdlib.h>

enum { MAX_COLUMNS = 20 };

struct pen cell_take(struct cells *cells)
{
    int width = *cells->widths++;
    struct pen pen = {cells->pen.y, cells->pen.x, MIN(cells->pen.x + width, cells->pen.end)};
    cells->column++;
    cells->pen.x += width + (width > 0);
    return pen;
}

enum ink cell_ink(const struct cells *cells, enum ink ink)
{
    return cells->selected ? INK_SELECTED : ink;
}

void cell_say(struct cells *cells, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool right = cells->column->width > 0;
    struct pen pen = cell_take(cells);
    (right ? pen_say_right : pen_say)(&pen, cell_ink(cells, ink), "%s", text);
}

// Capitals make the grave ones stand out even without colour.
void cell_say_verdict(struct cells *cells, enum verdict verdict)
{
    const char *name = verdict_name(verdict);
    g_autofree char *capitals = g_ascii_strup(name, -1);
    cell_say(cells, verdict_ink(verdict), "%s", verdict >= VERDICT_SUSPECT ? capitals : name);
}

static void share_out(const struct top *top, int room, int widths[MAX_COLUMNS])
{
    const struct column *columns = views[top->view]->columns;
    int left = room - 1;
    int sharers = 0;
    for (int i = 0; columns[i].title; i++) {
        bool shown = room >= columns[i].from_width && room < (columns[i].until_width ?: INT_MAX) &&
                     (!columns[i].wanted || columns[i].wanted(top));
        widths[i] = shown ? abs(columns[i].width) ?: -1 : 0;
        left -= shown ? abs(columns[i].width) + 1 : 0;
        sharers += widths[i] < 0;
    }
    for (int i = 0; columns[i].title; i++)
        if (widths[i] < 0)
            widths[i] = MAX((left + 1) / MAX(sharers, 1), 1);
}

static struct cells cells_at(const struct top *top, const int *widths, struct pen pen)
{
    pen.x++;
    return (struct cells){widths, views[top->view]->columns, pen};
}

static const char *why_empty(const struct top *top)
{
    if (top->tree_grower)
        return "Reading stacks...";
    if (views[top->view]->lists_handles && top_process(top)->rewound)
        return "Handles are kept for the latest moment only. Press n to go there.";
    if (top->search->len)
        return "Nothing matches the search. Press Esc to clear it.";
    return views[top->view]->when_empty;
}

void table_draw(struct top *top, struct area area)
{
    int widths[MAX_COLUMNS] = {0};
    share_out(top, area.columns, widths);
    pen_fill(pen_at(area, 0), INK_HEADING);
    struct cells titles = cells_at(top, widths, pen_at(area, 0));
    while (titles.column->title)
        cell_say(&titles, INK_HEADING, "%s", titles.column->title);

    struct place_in_view *place = &top->places[top->view];
    int count = (int)top->rows->len;
    top->page_rows = MAX(area.rows - 1, 1);
    place->first_shown = MIN(place->first_shown, MAX(count - top->page_rows, 0));
    place->first_shown =
        CLAMP(place->first_shown, place->cursor - top->page_rows + 1, place->cursor);
    for (int y = 1, i = place->first_shown; y < area.rows && i < count; y++, i++) {
        struct pen pen = pen_at(area, y);
        struct cells cells = cells_at(top, widths, pen);
        cells.selected = i == place->cursor;
        if (cells.selected) {
            pen_fill(pen, INK_SELECTED);
            pen_glyph(&pen, INK_SELECTED, screen_glyph("▸", ">"), 1);
        }
        views[top->view]->draw(top, &g_array_index(top->rows, struct row, i), &cells);
    }
    if (count == 0) {
        struct pen pen = pen_at(area, MIN(2, area.rows - 1));
        pen_say(&pen, INK_FAINT, "  %s", why_empty(top));
    }
}
