// One site in full: the verdict and its evidence, history, ages, scan results, stack and handles.
#include "top/top.h"

#include "report/wording.h"
#include "text/words.h"
#include "top/chart.h"

#include <math.h>
#include <stdlib.h>

enum { CHART_ROWS = 6, SHOWN_LABELS = 10, SHOWN_HANDLES = 100, TWO_COLUMNS = 130, GAP = 3 };

static struct site *open_site(const struct top *top)
{
    const GPtrArray *sites = top_process(top)->sites;
    for (guint i = 0; i < sites->len; i++)
        if (((struct site *)sites->pdata[i])->number == top->open_site)
            return sites->pdata[i];
    return NULL;
}

static const struct finding *finding_of(const struct top *top, const struct finding_part *part)
{
    const GPtrArray *findings = top->feed.shown->conclusion->findings;
    for (guint i = 0; i < findings->len; i++)
        if (g_ptr_array_find(((struct finding *)findings->pdata[i])->parts, part, NULL))
            return findings->pdata[i];
    return NULL;
}

static void draw_headline(const struct top *top, const struct site *site, struct area area,
                          int *row)
{
    const struct finding_part *part = site->part;
    bool leads = part && site->kind == ((struct site *)part->sites->pdata[0])->kind;
    struct finding_figures own = {.growth_per_hour = site->growth_per_hour,
                                  .growth_bytes_per_hour = site->growth_bytes_per_hour};
    struct words held = words_holding(site->kind, site->live, site->live_bytes);
    g_autofree char *amount = leads ? part_amount(part, &part->figures)
                                    : g_strconcat(site->estimated ? "about " : "", held.text, NULL);
    g_autofree char *growth = wording_growth(site->kind, leads ? &part->figures : &own);
    g_autofree char *verdict = g_ascii_strup(verdict_name(site->verdict), -1);
    sheet_paragraph(area, row, verdict_ink(site->verdict), "%s: %s%s%s", verdict, amount,
                    *growth ? ", " : "", growth);

    const struct finding *finding = leads ? finding_of(top, part) : NULL;
    g_autofree char *location = site_location(site);
    g_autofree char *place =
        finding ? wording_place(finding) : g_strdup_printf("Acquired at %s.", location);
    g_autofree char *remedy = finding ? wording_pool_remedy(finding) : NULL;
    sheet_paragraph(area, row, INK_STRONG, "%s %s", place, remedy ?: "");
    g_auto(GStrv) evidence = site_evidence(site);
    g_autofree char *sentences = g_strjoinv(" ", evidence);
    sheet_paragraph(area, row, INK_PLAIN, "%s", sentences);

    g_autoptr(GString) figures = g_string_new(NULL);
    g_string_printf(figures, "This stack holds %s%s, and peaked at %s.",
                    site->estimated ? "about " : "", held.text,
                    words_amount(site->kind, site_weight(site, RANK_PEAK)).text);
    if (site->acquired != UNKNOWN)
        g_string_append_printf(figures, " It acquired %s in all, %s of them short-lived.",
                               words_count(site->acquired).text,
                               words_count(site->short_lived).text);
    GHashTable *baseline = mark_baseline(top->mark, site->process);
    int64_t change = baseline ? mark_growth(baseline, site) : 0;
    if (baseline)
        g_string_append_printf(figures, " Since the mark: %s%s.", change < 0 ? "-" : "+",
                               words_amount(site->kind, llabs(change)).text);
    sheet_paragraph(area, row, INK_FAINT, "%s", figures->str);
}

static void draw_history(const struct top *top, struct site *site, struct area area, int row)
{
    sheet_heading(area, &row, "History");
    g_autoptr(GArray) points = sites_generations(&site, 1);
    struct chart chart = {site->kind, points, site->process->started_at, site->process->observed_at,
                          .marked_at = top->mark ? top->mark->at : 0};
    chart_draw(&chart, (struct area){area.y + row, area.x, CHART_ROWS - 1, area.columns});
    chart_draw_axis(&chart, pen_at(area, row + CHART_ROWS - 1));
}

// The shortest span whose multiples read exactly, and of which CHART_ROWS cover a life.
static double round_span_s(double life_s)
{
    enum { DAY_S = 24 * 3600 };
    static const double spans[] = {0.01, 0.02, 0.05, 0.1, 0.2,  0.5,  1,    2,     5,     10,   20,
                                   60,   120,  300,  600, 1200, 3600, 7200, 14400, 28800, 43200};
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
        if (spans[i] * CHART_ROWS > life_s)
            return spans[i];
    return (floor(life_s / CHART_ROWS / DAY_S) + 1) * DAY_S;
}

// Equal spans of age, in which a steady leak has equal bars and start-up data has one.
static void draw_cohorts(const struct site *site, struct area area, int row)
{
    const struct process *process = site->process;
    sheet_heading(area, &row, process->rewound ? "By age, if still held at the end" : "By age");
    double life_s = (double)(process->observed_at - process->started_at) / 1e6;
    double span_s = round_span_s(life_s);
    int64_t held[CHART_ROWS] = {0};
    int64_t most = 1;
    g_autoptr(GArray) cohorts = site_cohorts(site);
    for (guint i = 0; i < cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(cohorts, struct cohort, i);
        double age_s =
            (double)(process->observed_at - process_tick_time(process, cohort->birth)) / 1e6;
        int bar = (int)CLAMP(age_s / span_s, 0, CHART_ROWS - 1);
        held[bar] += kind_traits[site->kind].sized ? cohort->bytes : cohort->live;
        most = MAX(most, held[bar]);
    }
    double old_after_s = (double)process->old_after_ticks * (double)process->tick_us / 1e6;
    for (int bar = 0; bar < CHART_ROWS && bar * span_s <= life_s; bar++) {
        struct pen pen = pen_at(area, row + bar);
        pen_say(&pen, INK_FAINT, "< %-12s", words_duration(span_s * (bar + 1)).text);
        pen_say_right(&pen, INK_PLAIN, "%8s",
                      held[bar] ? words_amount(site->kind, held[bar]).text : "");
        chart_bar(&pen, span_s * (bar + 0.5) < old_after_s ? INK_SURVIVOR : INK_OLD,
                  (double)held[bar] / (double)most, pen.end - pen.x, false);
    }
}

static void draw_scan(const struct site *site, struct area area, int *row)
{
    const struct reachability *scan = site->scan;
    if (site->held_by) {
        sheet_heading(area, row, "Holder");
        sheet_paragraph(area, row, INK_PLAIN, "%s", site->held_by);
    }
    if (!scan)
        return;
    const GArray *scans = site->process->scans;
    g_autofree char *title = g_strconcat(
        "Scan of ", words_time(g_array_index(scans, struct scan, scans->len - 1).started_at).text,
        NULL);
    sheet_heading(area, row, title);
    if (scan->lost)
        sheet_paragraph(area, row, INK_ALARM, "Lost: %s.",
                        words_holding(KIND_HEAP, scan->lost, scan->lost_bytes).text);
    else
        sheet_paragraph(area, row, INK_GOOD, "Nothing is lost.");
    if (scan->indirect)
        sheet_paragraph(area, row, INK_PLAIN, "Other lost blocks point to %s of these.",
                        words_count(scan->indirect).text);
    if (scan->retained)
        sheet_paragraph(area, row, INK_PLAIN, "Retains %s.",
                        words_holding(KIND_HEAP, scan->retained, scan->retained_bytes).text);
    g_autofree char *path = site_path_from_root(site);
    if (path)
        sheet_paragraph(area, row, INK_PLAIN, "Path: %s", path);
}

static void draw_handles(const struct site *site, struct area area, int *row)
{
    // One short label is plain from the handles themselves.
    if (site->labels && site->labels->len &&
        (site->labels->len > 1 || kind_traits[site->kind].has_sql)) {
        sheet_heading(area, row, "Commonest");
        for (guint i = 0; i < MIN(site->labels->len, SHOWN_LABELS); i++) {
            const struct label_count *count = &g_array_index(site->labels, struct label_count, i);
            struct pen pen = pen_at(area, *row);
            pen_say(&pen, INK_STRONG, "%11s  ", words_count(count->live).text);
            pen_wrap(&pen, pen.x, pen.y + 3, INK_PLAIN, count->label);
            *row = pen.y - area.y + 1;
        }
    }
    if (site->handles)
        sheet_heading(area, row, "Oldest handles");
    for (guint i = 0; site->handles && i < MIN(site->handles->len, SHOWN_HANDLES); i++) {
        const struct handle *handle = site->handles->pdata[i];
        struct pen pen = pen_at(area, (*row)++);
        pen_say(&pen, INK_STRONG, "%11s  ",
                handle->age_s < 0 ? "?" : words_duration(handle->age_s).text);
        g_autofree char *details = wording_handle(handle);
        pen_say_place(&pen, INK_PLAIN, handle->label ?: "",
                      handle->diagnosis ? INK_CAUTION : INK_FAINT, details);
    }
}

static void draw_stacks(const struct site *site, struct area area, int *row)
{
    if (site->part && site->part->last_use) {
        sheet_heading(area, row, "Last used");
        *row = stack_section_draw(site->process, site->part->stack, area, *row);
    }
    sheet_heading(area, row, "Stack");
    g_autofree struct stack *stack = site_stack(site);
    *row = stack_section_draw(site->process, stack, area, *row);
}

int site_sheet_draw(const struct top *top, struct area area)
{
    int row = 0;
    struct site *site = open_site(top);
    if (!site) {
        sheet_paragraph(area, &row, INK_FAINT, "This site holds nothing at this moment.");
        return row;
    }
    draw_headline(top, site, area, &row);
    row += area.rows >= 28;
    struct area left = area;
    struct area right = area;
    left.columns = (area.columns - GAP) / 2;
    right.x += left.columns + GAP;
    right.columns -= left.columns + GAP;
    draw_history(top, site, left, row);
    draw_cohorts(site, right, row);
    row += CHART_ROWS + 1 + (area.rows >= 28);

    bool side_by_side = area.columns >= TWO_COLUMNS && (site->handles || site->scan);
    int right_row = row;
    draw_scan(site, side_by_side ? right : area, side_by_side ? &right_row : &row);
    draw_stacks(site, side_by_side ? left : area, &row);
    draw_handles(site, side_by_side ? right : area, side_by_side ? &right_row : &row);
    return MAX(row, right_row);
}
