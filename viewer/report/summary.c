#include "report/summary.h"

#include "report/page.h"
#include "report/wording.h"
#include "text/words.h"

#include <string.h>

enum { SHOWN_FINDINGS = 3, SHOWN_WARNINGS = 2 };

static void put_warnings(const struct page *page, const GPtrArray *processes)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < processes->len; i++) {
        const GArray *warnings = ((struct process *)processes->pdata[i])->warnings;
        for (guint j = 0; j < warnings->len && g_hash_table_size(said) < SHOWN_WARNINGS; j++)
            if (g_hash_table_add(said, g_array_index(warnings, struct warning, j).text))
                page_say(page, 0, STYLE_CAUTION, "tenure: warning: %s",
                         g_array_index(warnings, struct warning, j).text);
    }
}

// Naming a site takes most of the process's stacks, which is dear for a hint about so little.
static bool is_slight(const struct site *site)
{
    enum { PARTS_OF_PEAK = 100 };
    return site->kind == KIND_HEAP &&
           site->live_bytes < process_peak_heap(site->process) / PARTS_OF_PEAK;
}

// A short run has no findings, but may well have shown where to look.
static bool put_rising(const struct page *page, struct process *process, GError **error)
{
    if (!process_load_sites(process, error))
        return false;
    for (guint i = 0; i < MIN(process->sites->len, SHOWN_FINDINGS); i++) {
        const struct site *site = process->sites->pdata[i];
        if (!site_worth_watching(site) || is_slight(site))
            continue;
        g_autofree char *location = site_location(site);
        page_say(page, 0, STYLE_PLAIN, "tenure:   still rising: %s, at %s",
                 words_holding(site->kind, site->live, site->live_bytes).text, location);
    }
    return true;
}

static char *shell_word(const char *path)
{
    bool plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./_+-")];
    g_autofree char *argument = g_strconcat(*path == '-' ? "./" : "", path, NULL);
    return plain ? g_steal_pointer(&argument) : g_shell_quote(argument);
}

bool report_summary(FILE *out, const char *recording, int pid, GError **error)
{
    g_autoptr(Model) model = model_new(&selection_given);
    if (!model_add(model, &(struct target){(char *)recording}, error))
        return false;
    struct process *process = model_keep_family(model, pid);
    const struct conclusion *conclusion = model_conclude(model, error);
    if (!conclusion)
        return false;
    if (!process)
        return fail_with(error, "nothing was recorded in %s", recording);
    const GPtrArray *processes = model_processes(model);
    guint running = 0;
    for (guint i = 0; i < processes->len; i++)
        running += ((struct process *)processes->pdata[i])->state == PROCESS_RUNNING;

    struct page page = page_on(out);
    page.columns = 0;
    g_autofree char *title = process_title(process, false);
    g_autofree char *fate = process_fate(process);
    g_autofree char *verdict = wording_verdict(conclusion);
    if (running && conclusion->findings->len == 0)
        page_say(&page, 0, STYLE_PLAIN, "tenure: %s %s; %s still being recorded.", title, fate,
                 words_counted(running, "process is", "processes are").text);
    else
        page_say(&page, 0, STYLE_PLAIN, "tenure: %s %s. %s", title, fate, verdict);
    if (process->distress)
        page_say(&page, 0, STYLE_ALARM, "tenure:   %s", process->distress);
    for (guint i = 0; i < MIN(conclusion->findings->len, SHOWN_FINDINGS); i++) {
        const struct finding *finding = conclusion->findings->pdata[i];
        g_autofree char *headline = wording_finding(finding);
        g_autofree char *location = wording_location(finding);
        if (finding->lead->summary)
            page_say(&page, 0, STYLE_CAUTION, "tenure:   %s", headline);
        else
            page_say(&page, 0, finding->verdict == VERDICT_LEAK ? STYLE_ALARM : STYLE_CAUTION,
                     "tenure:   %s, %s %s", headline,
                     finding->lead->last_use ? "last used at" : "at", location);
    }
    if (conclusion->findings->len == 0 && process->rising_sites &&
        !put_rising(&page, process, error))
        return false;
    for (guint i = 0;
         conclusion->findings->len == 0 && i < MIN(conclusion->growing->len, SHOWN_FINDINGS); i++) {
        g_autofree char *line = wording_growing(conclusion->growing->pdata[i]);
        page_say(&page, 0, STYLE_PLAIN, "tenure:   growing: %s", line);
    }
    if (conclusion->suppressed_sites)
        page_say(&page, 0, STYLE_PLAIN, "tenure: %s suppressed.",
                 words_counted(conclusion->suppressed_sites, "site", "sites").text);
    put_warnings(&page, processes);
    g_autofree char *word = shell_word(recording);
    page_say(&page, 0, STYLE_PLAIN, "tenure: next: tenure report %s", word);
    return true;
}
