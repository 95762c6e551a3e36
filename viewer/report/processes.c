// How a report for a person names and orders processes, and passes on their warnings.
#include "report/report.h"

#include <signal.h>

bool process_ended_badly(const struct process *process)
{
    int signal = process->state == PROCESS_DIED ? process->signal : 0;
    return process->oom_killed > 0 || (signal > 0 && signal != SIGTERM && signal != SIGINT &&
                                       signal != SIGHUP && signal != SIGPIPE);
}

bool report_processes_differ_in_place(const GPtrArray *processes)
{
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        const struct process *first = processes->pdata[0];
        if (process->labels->len || process->path != first->path ||
            !g_str_equal(process->host, first->host))
            return true;
    }
    return false;
}

struct interest {
    const struct process *gravest;
    GHashTable *with_findings;
};

static int compare_interest(const void *left, const void *right, void *context)
{
    enum { KEYS = 6 };
    const struct interest *interest = context;
    int64_t keys[2][KEYS];
    for (int i = 0; i < 2; i++) {
        const struct process *process = *(struct process *const *)(i ? right : left);
        keys[i][0] = process->oom_killed > 0;
        keys[i][1] = process == interest->gravest;
        keys[i][2] = process_ended_badly(process);
        keys[i][3] = g_hash_table_contains(interest->with_findings, process);
        keys[i][4] = process->state != PROCESS_EXECED;
        keys[i][5] = process_activity(process);
    }
    for (int key = 0; key < KEYS; key++)
        if (keys[0][key] != keys[1][key])
            return keys[0][key] > keys[1][key] ? -1 : 1;
    return 0;
}

GPtrArray *report_processes_by_interest(const GPtrArray *all, const struct conclusion *conclusion)
{
    g_autoptr(GHashTable) with_findings = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < conclusion->findings->len; i++) {
        const GPtrArray *parts = ((struct finding *)conclusion->findings->pdata[i])->parts;
        for (guint j = 0; j < parts->len; j++)
            g_hash_table_add(with_findings, ((struct finding_part *)parts->pdata[j])->process);
    }
    GPtrArray *processes = g_ptr_array_copy((GPtrArray *)all, NULL, NULL);
    struct interest interest = {NULL, with_findings};
    if (conclusion->findings->len)
        interest.gravest = ((struct finding *)conclusion->findings->pdata[0])->lead->process;
    else
        interest.gravest = processes_main(all);
    g_ptr_array_sort_with_data(processes, compare_interest, &interest);
    return processes;
}

bool report_doubts_quote(const struct conclusion *conclusion, const char *warning)
{
    for (guint i = 0; i < conclusion->doubts->len; i++)
        if (g_str_has_suffix(conclusion->doubts->pdata[i], warning))
            return true;
    return false;
}

GPtrArray *report_warnings(const GPtrArray *processes, const struct conclusion *conclusion)
{
    g_autoptr(GHashTable) sharers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        for (guint j = 0; j < process->warnings->len; j++) {
            char *text = g_array_index(process->warnings, struct warning, j).text;
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(sharers, text));
            if (g_hash_table_insert(sharers, text, GUINT_TO_POINTER(count + 1)) &&
                !report_doubts_quote(conclusion, text)) {
                g_ptr_array_add(texts, text);
                g_ptr_array_add(firsts, process);
            }
        }
    }
    bool placed = report_processes_differ_in_place(processes);
    bool several = processes->len > 1;
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < texts->len; i++) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(sharers, texts->pdata[i]));
        g_autofree char *who = count == 1 ? process_title(firsts->pdata[i], placed)
                                          : g_strdup_printf("%u processes", count);
        g_ptr_array_add(sentences, g_strconcat("Warning", several ? " for " : "",
                                               several ? who : "", ": ", texts->pdata[i], NULL));
    }
    return sentences;
}
