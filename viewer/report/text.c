// The text report. It opens with the conclusion, then gives the findings, then what else is held.
#include "report/text_parts.h"

#include "report/wording.h"
#include "text/words.h"

enum { USUAL_WARNINGS = 10, USUAL_GROWING = 5 };

guint text_quota(const struct text *text, guint count, guint usual)
{
    return text->request->top ? MIN(count, usual) : count;
}

void text_more(const struct text *text, int indent, guint count, const char *singular,
               const char *plural)
{
    if (count)
        page_say(&text->page, indent, STYLE_FAINT, "... and %s more %s (--all shows everything).",
                 words_count(count).text, count == 1 ? singular : plural);
}

static bool put_fate(const struct text *text, struct process *process, bool has_findings,
                     GError **error)
{
    if (!process_load_samples(process, error))
        return false;
    g_autofree char *title = process_title(process, text->placed);
    g_autofree char *fate = process_fate(process);
    g_autofree char *forecast = wording_outlook(process, has_findings);
    g_autofree char *memory = memory_explain(process);
    page_say(&text->page, 0, process_ended_badly(process) ? STYLE_ALARM : STYLE_PLAIN, "%s %s.%s%s",
             title, fate, forecast ? " " : "", forecast ? forecast : "");
    if (memory)
        page_say(&text->page, TEXT_INDENT, STYLE_PLAIN, "%s", memory);
    return true;
}

static void put_verdict(const struct text *text, const struct conclusion *conclusion)
{
    g_autofree char *verdict = wording_verdict(conclusion);
    const struct selection *selection = text->request->selection;
    bool filtered = selection && (selection->kinds || selection->older_than_s > 0);
    bool clean = conclusion->findings->len == 0 && conclusion->doubts->len == 0;
    enum style otherwise = clean ? STYLE_GOOD : STYLE_CAUTION;
    page_say(&text->page, 0, conclusion->leaks || conclusion->distressed ? STYLE_ALARM : otherwise,
             "%s%s", verdict,
             filtered ? " Only the sites that pass the filters were considered." : "");
    if (conclusion->rising && conclusion->doubts->len == 0)
        page_say(
            &text->page, 0, STYLE_PLAIN, "%s rising, but not yet for long enough to judge.",
            words_counted(conclusion->rising, "undecided site is", "undecided sites are").text);
    for (guint i = 0; i < conclusion->doubts->len; i++)
        page_say(&text->page, 0, STYLE_PLAIN, "%s", (char *)conclusion->doubts->pdata[i]);
}

static bool concerns(const char *sentence, const GPtrArray *processes)
{
    for (guint i = 0; i < processes->len; i++) {
        const GArray *warnings = ((struct process *)processes->pdata[i])->warnings;
        for (guint j = 0; j < warnings->len; j++)
            if (g_str_has_suffix(sentence, g_array_index(warnings, struct warning, j).text))
                return true;
    }
    return false;
}

// Gives those that concern `processes`, or all for NULL, and takes them out of `pending`.
static void put_warnings(const struct text *text, GPtrArray *pending, const GPtrArray *processes)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < pending->len;) {
        if (!processes || concerns(pending->pdata[i], processes))
            g_ptr_array_add(warnings, g_ptr_array_steal_index(pending, i));
        else
            i++;
    }
    guint shown = text_quota(text, warnings->len, USUAL_WARNINGS);
    for (guint i = 0; i < shown; i++)
        page_say(&text->page, 0, STYLE_CAUTION, "%s", (char *)warnings->pdata[i]);
    text_more(text, 0, warnings->len - shown, "warning", "warnings");
}

static void put_suppressed(const struct text *text, const struct conclusion *conclusion)
{
    const struct selection *selection = text->request->selection;
    if (!selection || !selection->suppressions)
        return;
    page_gap(&text->page);
    page_say(&text->page, 0, STYLE_STRONG, "Suppressed: %s.",
             words_counted(conclusion->suppressed_sites, "site", "sites").text);
    for (guint i = 0; i < selection->suppressions->len; i++) {
        struct suppressed sum = {
            ((struct suppression *)selection->suppressions->pdata[i])->pattern};
        for (guint j = 0; j < text->processes->len; j++) {
            const GArray *tallies = ((struct process *)text->processes->pdata[j])->suppressed;
            for (guint k = 0; tallies && k < tallies->len; k++) {
                const struct suppressed *tally = &g_array_index(tallies, struct suppressed, k);
                if (tally->pattern != sum.pattern)
                    continue;
                sum.sites += tally->sites;
                sum.live += tally->live;
                sum.live_bytes += tally->live_bytes;
            }
        }
        if (sum.sites)
            page_line(&text->page, TEXT_INDENT, STYLE_PLAIN, "%s hid %s with %s, %s",
                      ((struct suppression *)selection->suppressions->pdata[i])->title,
                      words_counted(sum.sites, "site", "sites").text,
                      words_counted(sum.live, "handle", "handles").text,
                      words_bytes((double)sum.live_bytes).text);
    }
}

static void put_lesser(const struct text *text, const struct conclusion *conclusion)
{
    const GPtrArray *growing = conclusion->growing;
    guint shown = text_quota(text, growing->len, USUAL_GROWING);
    if (shown > 0) {
        page_gap(&text->page);
        page_say(&text->page, 0, STYLE_STRONG, "Also growing, without proof or weight:");
    }
    for (guint i = 0; i < shown; i++) {
        const struct finding *finding = growing->pdata[i];
        g_autofree char *line = wording_growing(finding);
        g_autofree char *title = process_title(finding->lead->process, text->placed);
        bool several = text->processes->len > 1;
        page_say(&text->page, TEXT_INDENT, STYLE_PLAIN, "%s%s%s.", several ? title : "",
                 several ? ": " : "", line);
    }
    text_more(text, TEXT_INDENT, growing->len - shown, "line", "lines");
    for (guint i = 0; i < conclusion->notes->len; i++) {
        page_gap(&text->page);
        page_say(&text->page, 0, STYLE_FAINT, "Note: %s", (char *)conclusion->notes->pdata[i]);
    }
}

static bool put_findings(const struct text *text, const struct conclusion *conclusion,
                         const GPtrArray *processes, GError **error)
{
    guint shown = text_quota(text, conclusion->findings->len, text->request->top);
    for (guint i = 0; i < shown; i++)
        text_finding(text, i + 1, conclusion->findings->pdata[i]);
    if (shown < conclusion->findings->len)
        page_gap(&text->page);
    text_more(text, 0, conclusion->findings->len - shown, "finding", "findings");
    put_lesser(text, conclusion);

    shown = text_quota(text, processes->len, 1);
    for (guint i = 0; i < shown; i++) {
        if (!process_load_sites(processes->pdata[i], error))
            return false;
        text_holdings(text, processes->pdata[i]);
        process_shed(processes->pdata[i]);
    }
    if (shown < processes->len) {
        page_gap(&text->page);
        page_say(&text->page, 0, STYLE_FAINT,
                 "In all %s, %s bounded and %s undecided; --process PID shows another.",
                 words_counted(processes->len, "process", "processes").text,
                 words_counted(conclusion->sites[VERDICT_BOUNDED], "site is", "sites are").text,
                 words_count(conclusion->sites[VERDICT_UNDECIDED]).text);
    }
    return true;
}

bool report_write_text(const struct report_request *request, GError **error)
{
    const struct conclusion *conclusion = model_conclude(request->model, error);
    if (!conclusion)
        return false;
    struct text text = {request, page_on(request->out), model_processes(request->model)};
    text.placed = report_processes_differ_in_place(text.processes);
    g_autoptr(GPtrArray) processes = report_processes_by_interest(text.processes, conclusion);
    g_autoptr(GPtrArray) leading =
        request->top ? report_leading_processes(processes, conclusion) : g_ptr_array_ref(processes);
    g_autoptr(GPtrArray) warnings = report_warnings(text.processes, conclusion);
    put_verdict(&text, conclusion);
    for (guint i = 0; i < leading->len; i++)
        if (!put_fate(&text, leading->pdata[i], conclusion->findings->len > 0, error))
            return false;
    text_more(&text, 0, processes->len - leading->len, "process", "processes");
    put_warnings(&text, warnings, request->top ? leading : NULL);
    if (request->ranking == RANK_LEAK ? !put_findings(&text, conclusion, processes, error)
                                      : !text_ranking(&text, error))
        return false;
    put_warnings(&text, warnings, NULL);
    put_suppressed(&text, conclusion);
    return model_check(request->model, error);
}
