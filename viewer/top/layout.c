// The whole screen: a title, the overview and a table or else a sheet, and the key bar.
#include "top/view.h"

#include "text/words.h"

#include <string.h>

static void draw_state(const struct top *top, struct pen *pen)
{
    const struct process *process = top_process(top);
    const struct feed *feed = &top->feed;
    double behind_s = (double)(feed->shown->last_observed_at - process->observed_at) / 1e6;
    if (feed_is_hurrying(feed))
        pen_say_right(pen, INK_BAR_CAUTION, " READING ");
    else if (process->rewound)
        pen_say_right(pen, INK_BAR_CAUTION, " PAST -%s ", words_duration(behind_s).text);
    else if (process->state == PROCESS_DETACHED)
        pen_say_right(pen, INK_HEADING, " DETACHED ");
    else if (process->state != PROCESS_RUNNING)
        pen_say_right(pen, process->state == PROCESS_DIED ? INK_BAR_ALARM : INK_HEADING, " %s ",
                      process->final ? "ENDED" : "CUT OFF");
    else if (feed->wish.paused || feed->wish.moment)
        pen_say_right(pen, INK_BAR_CAUTION, " PAUSED ");
    else if (feed->pace_us > 2 * MAX(process->tick_us, G_USEC_PER_SEC))
        pen_say_right(pen, INK_BAR_GOOD,
                      feed->wish.details ? " LIVE, every %s " : " LIVE, verdicts every %s ",
                      words_duration((double)feed->pace_us / 1e6).text);
    else
        pen_say_right(pen, INK_BAR_GOOD, " LIVE ");
    if (top->scanning)
        pen_say_right(pen, INK_BAR_CAUTION, " SCANNING ");
}

static void draw_title(const struct top *top, struct pen pen)
{
    const struct process *process = top_process(top);
    pen_fill(pen, INK_BAR);
    draw_state(top, &pen);
    if (pen.end >= 100)
        pen_say_right(&pen, INK_BAR, " %s ", words_time(process->observed_at).text);
    g_autofree char *title = process_title(process, pen.end >= 100 || process->labels->len);
    g_autofree char *fate = process_fate(process);
    // How it ended matters more than the end of a long name.
    struct pen for_title = {pen.y, pen.x, MAX(pen.end - (int)strlen(fate) - 1, 24)};
    pen_say(&for_title, INK_BAR, " %s", title);
    pen.x = for_title.x;
    pen_say(&pen, INK_BAR, " %s", fate);
}

static void draw_tabs(const struct top *top, struct pen pen)
{
    for (enum view_number view = 0; view < VIEW_COUNT; view++) {
        bool current = view == top->view;
        pen_say(&pen, current ? INK_BAR : INK_ACCENT, " %d", view + 1);
        if (current || pen.end >= 72)
            pen_say(&pen, current ? INK_BAR : INK_PLAIN, " %s ", views[view]->name);
    }
    const struct place_in_view *place = &top->places[top->view];
    pen.x++;
    pen_say_right(&pen, INK_FAINT, " by %s ", views[top->view]->orders[place->order]);
    if (top->search->len && !top->typing)
        pen_say_right(&pen, INK_CAUTION, " /%s", top->search->str);
    if (top->kind)
        pen_say_right(&pen, INK_CAUTION, " %s only", kind_traits[top->kind].name);
    g_autofree char *position = g_strdup_printf(" %s/%s", words_count(place->cursor + 1).text,
                                                words_count(top->rows->len).text);
    if (top->rows->len && pen.end - pen.x >= (int)strlen(position))
        pen_say_right(&pen, INK_FAINT, "%s", position);
}

static void draw_key_bar(const struct top *top, struct pen pen)
{
    // Keys and what they do, the most needed first: those that do not fit are left out.
    static const char *const on_table[] = {
        "Enter", "open", "/",    "search", "s",     "sort", "f",       "kind", "[ ]",  "time", "m",
        "mark",  "x",    "scan", "Space",  "pause", "< >",  "process", "Tab",  "view", NULL};
    static const char *const on_site[] = {"Esc",         "back",  "j k",  "scroll", "J K",
                                          "other sites", "[ ]",   "time", "x",      "scan",
                                          "Space",       "pause", NULL};
    static const char *const on_text[] = {"Esc", "back", "j k", "scroll", NULL};
    if (top->typing) {
        pen_say_right(&pen, INK_FAINT, " Enter keeps, Esc clears ");
        pen_say(&pen, INK_ACCENT, " /");
        pen_say(&pen, INK_STRONG, "%s", top->search->str);
        pen_glyph(&pen, INK_SELECTED, " ", 1);
        return;
    }
    if (top->message) {
        pen_fill(pen, INK_BAR_CAUTION);
        pen_say(&pen, INK_BAR_CAUTION, " %s", top->message);
        return;
    }
    pen_say_right(&pen, INK_PLAIN, " quit ");
    pen_say_right(&pen, INK_ACCENT, " q");
    pen_say_right(&pen, INK_PLAIN, " help");
    pen_say_right(&pen, INK_ACCENT, " ?");
    const char *const *words = top->sheet == SHEET_SITE ? on_site : top->sheet ? on_text : on_table;
    const char *gap = pen.end >= 90 ? " " : "";
    for (; *words && pen.x + (int)(strlen(words[0]) + strlen(words[1])) + 2 <= pen.end;
         words += 2) {
        pen_say(&pen, INK_ACCENT, " %s", words[0]);
        pen_say(&pen, INK_PLAIN, " %s", words[1]);
        pen.x += (int)strlen(gap);
    }
}

static int draw_sheet_at(const struct top *top, struct area area)
{
    area = (struct area){area.y - top->sheet_scroll, area.x + 1, area.rows, area.columns - 3};
    if (top->sheet == SHEET_SITE)
        return site_sheet_draw(top, area);
    return top->sheet == SHEET_HELP ? help_sheet_draw(area) : warnings_sheet_draw(top, area);
}

// A sheet's length is known only by drawing it, so one that was scrolled too far is drawn again.
static void draw_sheet(struct top *top, struct area area)
{
    screen_clip(area.y, area.rows);
    int rows = draw_sheet_at(top, area);
    int furthest = MAX(rows - area.rows, 0);
    if (top->sheet_scroll > furthest) {
        top->sheet_scroll = furthest;
        for (int row = 0; row < area.rows; row++)
            pen_fill(pen_at(area, row), INK_PLAIN);
        draw_sheet_at(top, area);
    }
    top->page_rows = MAX(area.rows - 1, 1);
    int thumb = MAX(area.rows * area.rows / MAX(rows, 1), 1);
    for (int i = 0; furthest && i < thumb; i++) {
        struct pen pen = pen_at(area, top->sheet_scroll * (area.rows - thumb) / furthest + i);
        pen_say_right(&pen, INK_FAINT, "%s", screen_glyph("┃", "|"));
    }
}

void layout_draw(struct top *top)
{
    struct area screen = screen_begin();
    draw_title(top, pen_at(screen, 0));
    draw_key_bar(top, pen_at(screen, screen.rows - 1));
    struct area body = {1, 0, MAX(screen.rows - 2, 0), screen.columns};
    screen_clip(body.y, body.rows);
    if (top->sheet) {
        draw_sheet(top, body);
    } else {
        int used = overview_draw(top, body);
        draw_tabs(top, pen_at(body, used++));
        table_draw(top, (struct area){body.y + used, 0, body.rows - used, body.columns});
    }
    screen_end();
}
