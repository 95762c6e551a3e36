// A runtime's heap and the native heap, on one timeline.
#include "report/text_parts.h"

#include "model/runtime.h"
#include "text/words.h"

#include <math.h>

enum { MOMENTS = 5 };

// Evenly spaced, as far as the samples allow, and ending with the last.
static size_t choose_moments(const struct process *process, const struct sample *moments[MOMENTS])
{
    size_t count = 0;
    for (guint i = 0; i < process->samples->len && count < MOMENTS; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        bool due = (uint64_t)sample->tick * MOMENTS >= (count + 1) * process->tick;
        if (i + 1 == process->samples->len || (due && count + 1 < MOMENTS))
            moments[count++] = sample;
    }
    return count;
}

// So that a full heap is accounted for, and not only the part of it that leaks.
static void put_account(const struct text *text, const struct process *process)
{
    enum kind kind = resource_traits[process->runtime->heap].measure;
    double in_findings = 0;
    double settled = 0;
    double rest = 0;
    for (guint i = 0; kind && i < process->sites->len; i++) {
        const struct site *site = process->sites->pdata[i];
        double *sum = site->verdict >= VERDICT_SUSPECT   ? &in_findings
                      : site->verdict == VERDICT_BOUNDED ? &settled
                                                         : &rest;
        *sum += site->kind == kind ? (double)site->live_bytes : 0;
    }
    if (in_findings > 0 || (process->distress && settled + rest > 0))
        page_say(
            &text->page, TEXT_INDENT, STYLE_PLAIN,
            "Of about %s of surviving objects, %s is in the findings, %s is bounded, and %s is "
            "undecided or growing slowly.",
            words_bytes(in_findings + settled + rest).text, words_bytes(in_findings).text,
            words_bytes(settled).text, words_bytes(rest).text);
}

void text_runtime(const struct text *text, const struct process *process)
{
    const struct sample *moments[MOMENTS];
    size_t count = process->runtime->series ? choose_moments(process, moments) : 0;
    if (count == 0)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(
            line, " %10s",
            words_duration((double)(moments[i]->observed_at - process->started_at) / 1e6).text);
    page_line(&text->page, TEXT_INDENT, STYLE_FAINT, "%-19s%s", "After", line->str);
    for (const struct runtime_series *row = process->runtime->series; row->name; row++) {
        g_string_truncate(line, 0);
        for (size_t i = 0; i < count; i++) {
            double bytes = row->is_seen && !row->is_seen(process) ? NAN : row->bytes(moments[i]);
            g_autofree char *figure = isnan(bytes)
                                          ? g_strdup("-")
                                          : g_strconcat(row->prefix, words_bytes(bytes).text, NULL);
            g_string_append_printf(line, " %10s", figure);
        }
        page_line(&text->page, TEXT_INDENT, STYLE_PLAIN, "%-19s%s", row->name, line->str);
    }
    put_account(text, process);
}
