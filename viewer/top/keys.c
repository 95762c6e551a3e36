// What each key does. The help sheet lists them.
#include "top/view.h"

#include "text/words.h"

enum { MAX_SEARCH_BYTES = 200, SMALL_STEPS = 40, LARGE_STEPS = 5, FAR = 1 << 28 };

#define CONTROL(letter) ((letter)&0x1f)

static void start_over(struct top *top)
{
    top_move_cursor(top, 0);
    top_relist(top);
}

static void type_search(struct top *top, int key)
{
    GString *search = top->search;
    top->typing = key != '\n' && key != PRESS_ESCAPE && (key != PRESS_BACKSPACE || search->len);
    if (key == PRESS_ESCAPE || key == CONTROL('u'))
        g_string_truncate(search, 0);
    else if (key == PRESS_BACKSPACE && search->len)
        g_string_truncate(search, g_utf8_prev_char(search->str + search->len) - search->str);
    else if (g_unichar_isprint(key) && search->len < MAX_SEARCH_BYTES)
        g_string_append_unichar(search, key);
    else
        return;
    start_over(top);
}

static int distance_of(const struct top *top, int key)
{
    const int page = top->page_rows;
    const int moves[][3] = {
        {PRESS_DOWN, 'j', 1},
        {PRESS_UP, 'k', -1},
        {PRESS_PAGE_DOWN, CONTROL('f'), page},
        {PRESS_PAGE_UP, CONTROL('b'), -page},
        {CONTROL('d'), CONTROL('d'), (page + 1) / 2},
        {CONTROL('u'), CONTROL('u'), -(page + 1) / 2},
        {PRESS_END, 'G', FAR},
        {PRESS_HOME, 'g', -FAR},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        if (key == moves[i][0] || key == moves[i][1])
            return moves[i][2];
    return 0;
}

static void show_sheet(struct top *top, enum sheet sheet)
{
    top->sheet = sheet;
    top->sheet_scroll = 0;
}

static void show_view(struct top *top, int view)
{
    top->view = (view + VIEW_COUNT) % VIEW_COUNT;
    top->sheet = SHEET_NONE;
    top_relist(top);
}

static void open_row(struct top *top)
{
    const struct row *row = top_row(top);
    if (row && top->view == VIEW_PROCESSES) {
        top->view = VIEW_SITES;
        g_string_truncate(top->search, 0);
        top_focus(top, (struct process *)row->item);
    } else if (row) {
        top_hold_focus(top);
        top->open_site = row->site->number;
        show_sheet(top, SHEET_SITE);
    }
}

static void go_back(struct top *top, bool clearing)
{
    if (top->sheet) {
        top->sheet = SHEET_NONE;
    } else if (clearing) {
        top->kind = top->search->len ? top->kind : KIND_NONE;
        g_string_truncate(top->search, 0);
        top_relist(top);
    } else if (top->view == VIEW_TREE && !tree_unfold(top, false)) {
        tree_go_to_parent(top);
    }
}

static void next_order(struct top *top, int step)
{
    const char *const *orders = views[top->view]->orders;
    int count = (int)g_strv_length((char **)orders) - (orders == site_orders && !top->mark);
    int *order = &top->places[top->view].order;
    *order = (*order + step + count) % count;
    start_over(top);
}

// Only the kinds that the process has are offered.
static void next_kind(struct top *top, int step)
{
    bool present[KIND_COUNT] = {[KIND_NONE] = true};
    const GPtrArray *sites = top_process(top)->sites;
    for (guint i = 0; i < sites->len; i++)
        present[((struct site *)sites->pdata[i])->kind] = true;
    do
        top->kind = (top->kind + step + KIND_COUNT) % KIND_COUNT;
    while (!present[top->kind]);
    start_over(top);
}

static void next_process(struct top *top, int step)
{
    const GPtrArray *processes = model_processes(top->feed.shown->model);
    guint index = 0;
    g_ptr_array_find((GPtrArray *)processes, top_process(top), &index);
    top_focus(top, processes->pdata[(index + processes->len + step) % processes->len]);
}

static void go_to_now(struct top *top)
{
    top->feed.wish.moment = 0;
    top->feed.wish.paused = false;
    feed_hurry(&top->feed);
}

// Moves by one part in `steps` of the process's life, and by a tick at the least.
static void travel(struct top *top, int direction, int steps)
{
    struct wish *wish = &top->feed.wish;
    const struct process *process = top_process(top);
    int64_t end = top->feed.shown->last_observed_at;
    if (selection_given.older_than_s > 0) {
        top_say(top, "Ages are kept for the latest moment only, so --older-than stays there.");
        return;
    }
    int64_t step = MAX((end - process->started_at) / steps, process->tick_us);
    int64_t moment = MIN(wish->moment ?: end, end) + direction * step;
    if (moment >= end) {
        go_to_now(top);
        return;
    }
    top_hold_focus(top);
    wish->moment = MAX(moment, process->started_at + 1);
    feed_hurry(&top->feed);
}

static void set_mark(struct top *top, bool wanted)
{
    g_clear_pointer(&top->mark, mark_free);
    if (wanted) {
        top->mark = mark_new(top->feed.shown);
        top_say(top, "Marked %s. Press S to sort by growth since; M drops it.",
                words_time(top->mark->at).text);
    }
    for (enum view_number view = 0; !wanted && view < VIEW_COUNT; view++)
        if (top->places[view].order == ORDER_GROWTH)
            top->places[view].order = RANK_LEAK;
    top_relist(top);
}

static void press_on_table(struct top *top, int key)
{
    switch (key) {
    case PRESS_RIGHT:
    case 'l':
        if (top->view != VIEW_TREE || !tree_unfold(top, true))
            open_row(top);
        break;
    case '\n':
        open_row(top);
        break;
    case '/':
        top->typing = true;
        g_string_truncate(top->search, 0);
        top_relist(top);
        break;
    case 's':
    case 'S':
        next_order(top, key == 's' ? 1 : -1);
        break;
    case 'f':
    case 'F':
        next_kind(top, key == 'f' ? 1 : -1);
        break;
    default:
        if (distance_of(top, key) != 0)
            top_hold_focus(top);
        top_move_cursor(top, top->places[top->view].cursor + distance_of(top, key));
    }
}

static void press_on_sheet(struct top *top, int key)
{
    top->sheet_scroll = CLAMP(top->sheet_scroll + distance_of(top, key), 0, FAR);
    if (top->sheet == SHEET_SITE && (key == 'J' || key == 'K')) {
        top_move_cursor(top, top->places[top->view].cursor + (key == 'J' ? 1 : -1));
        open_row(top);
    }
}

void keys_press(struct top *top, int key)
{
    g_clear_pointer(&top->message, g_free);
    if (top->typing && key != PRESS_UP && key != PRESS_DOWN) {
        type_search(top, key);
        return;
    }
    switch (key) {
    case 'q':
        g_main_loop_quit(top->loop);
        break;
    case '?':
    case 'w': {
        enum sheet sheet = key == '?' ? SHEET_HELP : SHEET_WARNINGS;
        show_sheet(top, top->sheet == sheet ? SHEET_NONE : sheet);
        break;
    }
    case PRESS_ESCAPE:
    case PRESS_BACKSPACE:
    case PRESS_LEFT:
    case 'h':
        go_back(top, key == PRESS_ESCAPE);
        break;
    case '1' ... '0' + VIEW_COUNT:
        show_view(top, key - '1');
        break;
    case '\t':
    case PRESS_BACK_TAB:
        show_view(top, (int)top->view + (key == '\t' ? 1 : -1));
        break;
    case '<':
    case '>':
        next_process(top, key == '>' ? 1 : -1);
        break;
    case ' ':
    case 'p':
        if (top->feed.wish.paused || top->feed.wish.moment)
            go_to_now(top);
        else
            top->feed.wish.paused = true;
        break;
    case 'n':
        go_to_now(top);
        break;
    case '[':
    case ']':
        travel(top, key == ']' ? 1 : -1, SMALL_STEPS);
        break;
    case '{':
    case '}':
        travel(top, key == '}' ? 1 : -1, LARGE_STEPS);
        break;
    case 'm':
    case 'M':
        set_mark(top, key == 'm');
        break;
    case 'c':
        top->charts_hidden = !top->charts_hidden;
        break;
    case 'x':
        scan_start(top);
        break;
    case CONTROL('l'):
        screen_repaint();
        break;
    default:
        (top->sheet ? press_on_sheet : press_on_table)(top, key);
    }
}
