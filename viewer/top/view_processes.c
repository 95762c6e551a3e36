// Every process of the recordings. Enter brings one into focus.
#include "top/view.h"

#include "text/words.h"
#include "top/chart.h"

enum { ORDER_LEAK, ORDER_START };

// A row's `live` counts the process's leaks, and its `growth` its suspects.
static int compare_gravity(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int running = (((const struct process *)b->item)->state == PROCESS_RUNNING) -
                  (((const struct process *)a->item)->state == PROCESS_RUNNING);
    return (int)(b->live - a->live) ?: (int)(b->growth - a->growth) ?: running;
}

static void list(struct top *top)
{
    const GPtrArray *processes = model_processes(top->feed.shown->model);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        g_autofree char *title = top->search->len ? process_title(process, true) : NULL;
        if (!top_matches(top, title) && !top_matches(top, process->command))
            continue;
        struct process_key key = process_key_of(process);
        g_array_append_vals(top->rows,
                            &(struct row){(uint64_t)key.path << 40 | key.id, .item = process}, 1);
        g_hash_table_insert(places, process, GUINT_TO_POINTER(top->rows->len));
    }
    const GPtrArray *findings = top->feed.shown->conclusion->findings;
    for (guint i = 0; i < findings->len; i++) {
        const GPtrArray *parts = ((struct finding *)findings->pdata[i])->parts;
        for (guint j = 0; j < parts->len; j++) {
            const struct finding_part *part = parts->pdata[j];
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, part->process));
            if (!place)
                continue;
            struct row *row = &g_array_index(top->rows, struct row, place - 1);
            row->live += part->verdict == VERDICT_LEAK;
            row->growth += part->verdict == VERDICT_SUSPECT;
        }
    }
    if (top->places[VIEW_PROCESSES].order == ORDER_LEAK)
        g_array_sort(top->rows, compare_gravity);
}

static void draw(const struct top *top, const struct row *row, struct cells *cells)
{
    struct process *process = (struct process *)row->item;
    bool sampled = process_load_samples(process, NULL) && process->samples->len > 0;
    const struct sample *last =
        sampled ? &g_array_index(process->samples, struct sample, process->samples->len - 1) : NULL;
    bool running = process->state == PROCESS_RUNNING;
    bool died = process->state == PROCESS_DIED;
    cell_say(cells, INK_PLAIN, "%d", process->pid);
    cell_say(cells,
             running ? INK_GOOD
             : died  ? INK_ALARM
                     : INK_FAINT,
             "%s", process->oom_killed > 0 ? "OOM" : process_state_name(process->state));
    if (row->live)
        cell_say(cells, INK_ALARM, "%s", words_counted(row->live, "leak", "leaks").text);
    else
        cell_say(cells, INK_CAUTION, "%s",
                 row->growth ? words_counted(row->growth, "suspect", "suspects").text : "");
    cell_say(cells, INK_PLAIN, "%s",
             words_duration((double)(process->observed_at - process->started_at) / 1e6).text);
    bool sees_heap = last && process_sees_heap(process);
    cell_say(cells, INK_PLAIN, "%s",
             sees_heap ? words_bytes((double)last->kinds[KIND_HEAP].bytes).text : "?");
    struct pen pen = cell_take(cells);
    g_autoptr(GArray) heap = sees_heap ? process_generations(process, KIND_HEAP) : NULL;
    if (heap)
        chart_sparkline_of(&pen, cell_ink(cells, row->live ? INK_OLD : INK_DIM),
                           &(struct chart){KIND_HEAP, heap,
                                           g_array_index(heap, struct generations, 0).at,
                                           last->observed_at},
                           pen.end - pen.x);
    const struct sample *resident = last ? memory_last_sample(process) : NULL;
    cell_say(cells, INK_PLAIN, "%s", resident ? words_bytes((double)resident->rss).text : "?");
    cell_say(cells, INK_PLAIN, "%s",
             last && last->descriptors >= 0 ? words_short_count((double)last->descriptors).text
                                            : "");
    const struct limit *limit = last && running ? process_nearest_limit(process) : NULL;
    cell_say(cells, INK_CAUTION, "%s", limit ? words_duration(limit->exhausted_in_s).text : "");

    pen = cell_take(cells);
    bool in_focus = process == top_process(top);
    pen_say(&pen, cell_ink(cells, in_focus ? INK_ACCENT : INK_STRONG), "%s ", process->name);
    for (guint i = 0; i < process->labels->len; i++) {
        const struct label *label = &g_array_index(process->labels, struct label, i);
        pen_say(&pen, cell_ink(cells, INK_PLAIN), "%s=%s ", label->key, label->value);
    }
    pen_say(&pen, cell_ink(cells, INK_FAINT), "%s", strchr(process->command, ' ') ?: "");
    cell_say(cells, INK_FAINT, "%s:%s", process->host, path_tail(process->path));
}

static const struct column columns[] = {
    {"PID", 7},       {"STATE", -7},         {"FINDINGS", -10},
    {"AGE", 11, 100}, {"HEAP", 7},           {"TREND", -8, 64},
    {"RSS", 7, 100},  {"FDS", 5, 56},        {"TIME LEFT", 11, 72},
    {"PROGRAM"},      {"RECORDING", 0, 130}, {0},
};

const struct view processes_view = {
    .name = "Processes",
    .columns = columns,
    .orders = (const char *const[]){"leak", "start", NULL},
    .when_empty = "No process.",
    .list = list,
    .draw = draw,
};
