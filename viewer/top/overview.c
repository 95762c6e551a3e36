// The top of the first screen: is it leaking, how has it grown, and how long is left.
#include "top/top.h"

#include "model/runtime.h"
#include "report/wording.h"
#include "text/words.h"
#include "top/chart.h"

enum { WIDE = 120, GAP = 2, NAME_COLUMNS = 12, LEAST_ROWS_FOR_CHARTS = 16 };

static int draw_conclusion(const struct top *top, struct area area)
{
    const struct conclusion *conclusion = top->feed.shown->conclusion;
    const struct process *process = top_process(top);
    struct pen pen = pen_at(area, 0);
    int last_y = pen.y + 1;
    bool clean = conclusion->findings->len == 0 && conclusion->doubts->len == 0;
    g_autofree char *verdict = wording_verdict(conclusion);
    pen_wrap(&pen, area.x, last_y,
             conclusion->leaks || conclusion->distressed ? INK_ALARM
             : clean                                     ? INK_GOOD
                                                         : INK_CAUTION,
             verdict);

    guint count = model_processes(top->feed.shown->model)->len;
    g_autofree char *scope = g_strdup_printf("(Across %u processes.)", count);
    if (count > 1)
        pen_wrap(&pen, area.x, last_y, INK_FAINT, scope);
    g_autofree char *forecast = wording_outlook(process, conclusion->findings->len > 0);
    g_autofree char *memory = memory_explain(process);
    if (forecast)
        pen_wrap(&pen, area.x, last_y, INK_STRONG, forecast);
    if (conclusion->findings->len == 0 && conclusion->doubts->len)
        pen_wrap(&pen, area.x, last_y, INK_PLAIN, conclusion->doubts->pdata[0]);
    else if (memory && !forecast)
        pen_wrap(&pen, area.x, last_y, INK_PLAIN, memory);

    int rows = pen.y - area.y + 1;
    if (top->feed.failure) {
        pen = pen_at(area, rows++);
        pen_say(&pen, INK_ALARM, "Not updating: %s", top->feed.failure);
    }
    if (process->warnings->len) {
        pen = pen_at(area, rows++);
        pen_say(&pen, INK_CAUTION, "%s (w): %s",
                words_counted(process->warnings->len, "warning", "warnings").text,
                g_array_index(process->warnings, struct warning, 0).text);
    }
    return rows;
}

static struct chart chart_of(const struct top *top, enum kind kind)
{
    const struct snapshot *shown = top->feed.shown;
    const GArray *points = shown->timelines[kind];
    return (struct chart){
        .kind = kind,
        .points = points,
        .from = points->len ? g_array_index(points, struct generations, 0).at : 0,
        .to = points->len ? shown->last_observed_at : 0,
        .shown_at = shown->process->rewound ? shown->process->observed_at : 0,
        .marked_at = top->mark ? top->mark->at : 0,
    };
}

// As of the moment that is shown.
static struct generations held_now(const struct top *top, enum kind kind)
{
    const GArray *points = top->feed.shown->timelines[kind];
    for (guint i = points->len; i-- > 0;)
        if (g_array_index(points, struct generations, i).at <= top_process(top)->observed_at)
            return g_array_index(points, struct generations, i);
    return (struct generations){0};
}

static void draw_chart(const struct top *top, enum kind kind, struct area area, bool with_axis)
{
    const struct process *process = top_process(top);
    struct pen pen = pen_at(area, 0);
    g_autofree char *name = wording_series(process, kind);
    pen_say(&pen, INK_STRONG, "%s ", name);
    if (kind == KIND_HEAP && !process_sees_heap(process)) {
        pen_say(&pen, INK_FAINT, "is not watched");
        return;
    }
    struct generations now = held_now(top, kind);
    pen_say(&pen, INK_STRONG, "%s%s", process_estimates(process, kind) ? "~" : "",
            words_amount(kind, generations_total(&now)).text);
    bool with_figures = pen.end - pen.x >= 51;
    for (enum generation generation = 0; generation < GENERATION_COUNT; generation++) {
        pen.x += 1 + (pen.end - pen.x > 26 || with_figures);
        chart_swatch(&pen, generation);
        pen_say(&pen, INK_FAINT, " %s", generation_name(generation));
        if (with_figures)
            pen_say(&pen, INK_PLAIN, " %s", words_amount(kind, now.held[generation]).text);
    }
    struct chart chart = chart_of(top, kind);
    chart_draw(&chart, (struct area){area.y + 1, area.x, area.rows - 1 - with_axis, area.columns});
    if (with_axis)
        chart_draw_axis(&chart, pen_at(area, area.rows - 1));
}

// Two rows: the figures, then a bar and the time left.
static void draw_limit(const struct process *process, const struct limit *limit, struct area area,
                       int row)
{
    enum { SOON_S = 3600, HORIZON_S = 365 * 24 * 3600 };
    struct pen pen = pen_at(area, row);
    pen_say_right(&pen, INK_FAINT, " of %s", words_use(limit->resource, limit->maximum).text);
    pen_say_right(&pen, INK_STRONG, "%s",
                  limit->used < 0 ? "?" : words_use(limit->resource, limit->used).text);
    pen_say(&pen, INK_PLAIN, "%s", limit->name);

    double share = (double)MAX(limit->used, 0) / (double)MAX(limit->maximum, 1);
    bool runs_out = process->state == PROCESS_RUNNING && limit->exhausted_in_s >= 0 &&
                    limit->exhausted_in_s < HORIZON_S;
    enum ink ink = runs_out || share > 0.7 ? INK_CAUTION : INK_GOOD;
    if (share > 0.9 || (runs_out && limit->exhausted_in_s < SOON_S))
        ink = INK_ALARM;
    pen = pen_at(area, row + 1);
    if (runs_out)
        pen_say_right(&pen, ink, " %s left", words_duration(limit->exhausted_in_s).text);
    else if (limit->used >= 0)
        pen_say_right(&pen, INK_FAINT, " %4s", words_percent(limit->used, limit->maximum).text);
    chart_bar(&pen, ink, share, pen.end - pen.x, true);
}

// The gravest verdict among the findings of each kind, in the process in focus.
static void find_verdicts(const struct top *top, enum verdict verdicts[KIND_COUNT])
{
    const GPtrArray *sites = top_process(top)->sites;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        if (site->verdict < VERDICT_SUSPECT)
            break;
        verdicts[site->kind] = MAX(verdicts[site->kind], site->verdict);
    }
}

static void draw_gauges(const struct top *top, struct area area,
                        const enum verdict verdicts[KIND_COUNT])
{
    const struct process *process = top_process(top);
    int row = 0;
    for (guint i = 0; i < process->limits->len && row + 2 <= area.rows; i++, row += 2)
        draw_limit(process, &g_array_index(process->limits, struct limit, i), area, row);
    for (const struct runtime_metric *metric = process->runtime->metrics;
         metric && metric->name && row < area.rows; metric++) {
        double share = metric->gauge ? metric->value(process) : -1;
        if (!(share >= 0))
            continue;
        struct pen pen = pen_at(area, row++);
        pen_say_right(&pen, process->distress ? INK_ALARM : INK_STRONG, "%.1f%%", 100 * share);
        pen_say(&pen, INK_PLAIN, "%s", metric->gauge);
    }

    // Kinds with findings come first, in case there is no room for all.
    for (int grave = 1; grave >= 0; grave--) {
        for (enum kind kind = KIND_HEAP + 1; kind < KIND_COUNT && row < area.rows; kind++) {
            if (kind_traits[kind].collected)
                continue;
            struct generations now = held_now(top, kind);
            if ((verdicts[kind] >= VERDICT_SUSPECT) != grave || !(grave || generations_total(&now)))
                continue;
            struct pen pen = pen_at(area, row++);
            enum ink ink = grave ? verdict_ink(verdicts[kind]) : INK_DIM;
            pen_say(&pen, INK_PLAIN, "%-*s", NAME_COLUMNS, kind_traits[kind].plural);
            pen_say_right(&pen, grave ? ink : INK_STRONG, "%8s",
                          words_amount(kind, generations_total(&now)).text);
            struct chart chart = chart_of(top, kind);
            chart.to = process->observed_at;
            chart_sparkline_of(&pen, ink, &chart, pen.end - pen.x);
        }
    }
    const struct sample *resident = memory_last_sample(process);
    if (resident && row < area.rows) {
        struct pen pen = pen_at(area, row++);
        pen_say_right(&pen, INK_STRONG, "%s", words_bytes((double)resident->rss).text);
        pen_say(&pen, INK_PLAIN, "resident");
    }
    for (guint i = 0; i < process->roots->len && row < area.rows; i++) {
        const struct root *root = &g_array_index(process->roots, struct root, i);
        struct pen pen = pen_at(area, row++);
        pen_say_right(&pen, INK_PLAIN, " keeps %s", words_bytes((double)root->retained_bytes).text);
        pen_say(&pen, INK_FAINT, "%s", root->name);
    }
}

// A runtime's heap always has a chart. On a wide screen, so has a kind of handle that leaks.
static enum kind second_series(const struct top *top, const enum verdict verdicts[KIND_COUNT],
                               bool wide)
{
    if (top->kind)
        return KIND_NONE;
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        if (kind_traits[kind].collected && generations_peak(top->feed.shown->timelines[kind]) > 0)
            return kind;
    enum kind gravest = KIND_NONE;
    for (enum kind kind = KIND_HEAP + 1; wide && kind < KIND_COUNT; kind++)
        if (verdicts[kind] > verdicts[gravest])
            gravest = kind;
    return gravest;
}

int overview_draw(const struct top *top, struct area area)
{
    area = (struct area){area.y, area.x + 1, area.rows, area.columns - 2};
    int used = draw_conclusion(top, area);
    if (top->charts_hidden || area.rows < LEAST_ROWS_FOR_CHARTS || area.columns < 48)
        return used;
    bool roomy = area.rows >= 28;
    bool wide = area.columns >= WIDE;
    used += roomy;
    enum verdict verdicts[KIND_COUNT] = {0};
    find_verdicts(top, verdicts);
    enum kind second = second_series(top, verdicts, wide);
    int rows = CLAMP(area.rows / 3, 6, 16);
    if (second && !wide)
        rows = MAX(rows, 9);

    int gauge_columns = area.columns < 70 ? 0 : CLAMP(area.columns / 4, 29, 40);
    struct area first = {area.y + used, area.x, rows,
                         area.columns - (gauge_columns ? gauge_columns + GAP : 0)};
    if (gauge_columns)
        draw_gauges(top, (struct area){first.y, first.x + first.columns + GAP, rows, gauge_columns},
                    verdicts);
    struct area other = first;
    if (second && wide) {
        first.columns = (first.columns - GAP) / 2;
        other.x += first.columns + GAP;
        other.columns -= first.columns + GAP;
    } else if (second) {
        first.rows = (rows - 1) / 2;
        other.y += first.rows;
        other.rows -= first.rows;
    }
    draw_chart(top, top->kind ?: KIND_HEAP, first, !second || wide);
    if (second)
        draw_chart(top, second, other, true);
    return used + rows + roomy;
}
