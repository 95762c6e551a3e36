// The sheets that are only words: help, and warnings.
#include "top/top.h"

#include "report/report.h"
#include "top/chart.h"

void sheet_heading(struct area area, int *row, const char *title)
{
    struct pen pen = pen_at(area, (*row)++);
    pen_say(&pen, INK_ACCENT, "%s ", title);
    pen_glyph(&pen, INK_FAINT, screen_glyph("─", "-"), pen.end - pen.x);
}

void sheet_paragraph(struct area area, int *row, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct pen pen = pen_at(area, *row);
    pen_wrap(&pen, area.x, INT_MAX, ink, text);
    *row = pen.y - area.y + 1;
}

static void explain(struct area area, int *row, enum ink ink, const char *term, const char *meaning)
{
    enum { TERM_COLUMNS = 16 };
    struct pen pen = pen_at(area, *row);
    pen_say(&pen, ink, "%s", term);
    area.x += TERM_COLUMNS;
    area.columns -= TERM_COLUMNS;
    sheet_paragraph(area, row, INK_PLAIN, "%s", meaning);
}

int help_sheet_draw(struct area area)
{
    static const char *const keys[][2] = {
        {"Up Down j k", "Move. PgUp PgDn ^B ^F: by a page. Home End g G: to either end"},
        {"Enter Right l", "Open a site or a process. Right unfolds a call in the tree"},
        {"Esc Left h", "Go back. Esc then clears the search and the kind"},
        {"1-5 Tab", "Sites, processes, sockets by peer, SQL, call tree"},
        {"< >", "Show the previous or the next process"},
        {"/", "Search functions, files, FILE:LINE, peers and SQL"},
        {"s S", "Sort: leak, live, peak, allocations, churn, growth"},
        {"f F", "Show one kind only, and chart it"},
        {"c", "Hide the charts, for a longer table"},
        {"Space p", "Pause, or go on"},
        {"[ ] { } n", "Go back or forward in time, a little or a lot; n: to now"},
        {"m M", "Mark this moment and see growth since; M drops the mark"},
        {"x", "Scan a running process for blocks that nothing points to"},
        {"w", "Show the warnings: what tenure could not see"},
        {"q", "Quit"},
    };
    static const char *const verdicts[VERDICT_COUNT] = {
        "Start-up data, a cache or a batch: it has stopped growing",
        "It is too early to say",
        "It grows steadily, but is still a small part of what the process holds",
        "Stuck, such as a full pool that nobody uses",
        "It keeps being lost, piles up, hit a limit, or grows and is large",
    };
    static const char *const generations[GENERATION_COUNT] = {
        "Held for long. A leak is an old generation that keeps climbing",
        "Held for a few ticks",
        "Acquired in the last tick",
    };
    int row = 0;
    sheet_heading(area, &row, "Keys");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        explain(area, &row, INK_STRONG, keys[i][0], keys[i][1]);
    sheet_heading(area, &row, "Verdicts");
    for (int verdict = VERDICT_COUNT; verdict-- > 0;)
        explain(area, &row, verdict_ink(verdict), verdict_name(verdict), verdicts[verdict]);
    sheet_heading(area, &row, "Generations");
    for (enum generation generation = 0; generation < GENERATION_COUNT; generation++)
        explain(area, &row, INK_OLD + generation, generation_name(generation),
                generations[generation]);
    return row;
}

int warnings_sheet_draw(const struct top *top, struct area area)
{
    const struct process *process = top_process(top);
    const GPtrArray *doubts = top->feed.shown->conclusion->doubts;
    g_autofree char *memory = memory_explain(process);
    int row = 0;
    sheet_heading(area, &row, "Process");
    sheet_paragraph(area, &row, INK_PLAIN, "%s", process->command);
    sheet_paragraph(area, &row, INK_FAINT, "Recorded in %s, on %s.", process->path, process->host);
    if (memory)
        sheet_paragraph(area, &row, INK_PLAIN, "%s", memory);
    row++;
    sheet_heading(area, &row, "Warnings");
    for (guint i = 0; i < process->warnings->len; i++) {
        const char *warning = g_array_index(process->warnings, struct warning, i).text;
        if (report_doubts_quote(top->feed.shown->conclusion, warning))
            continue;
        sheet_paragraph(area, &row, INK_CAUTION, "%s", warning);
        row++;
    }
    for (guint i = 0; i < doubts->len; i++, row++)
        sheet_paragraph(area, &row, INK_PLAIN, "%s", (char *)doubts->pdata[i]);
    if (process->warnings->len + doubts->len == 0)
        sheet_paragraph(area, &row, INK_GOOD, "There are none.");
    return row;
}
