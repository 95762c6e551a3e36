// How a report for a person names and orders processes, and passes on their warnings.
#include "report/report.h"

#include "support/programs.h"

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

static GHashTable *processes_with_findings(const struct conclusion *conclusion)
{
    GHashTable *with_findings = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < conclusion->findings->len; i++) {
        const GPtrArray *parts = ((struct finding *)conclusion->findings->pdata[i])->parts;
        for (guint j = 0; j < parts->len; j++)
            g_hash_table_add(with_findings, ((struct finding_part *)parts->pdata[j])->process);
    }
    return with_findings;
}

GPtrArray *report_processes_by_interest(const GPtrArray *all, const struct conclusion *conclusion)
{
    g_autoptr(GHashTable) with_findings = processes_with_findings(conclusion);
    GPtrArray *processes = g_ptr_array_copy((GPtrArray *)all, NULL, NULL);
    struct interest interest = {NULL, with_findings};
    if (conclusion->findings->len)
        interest.gravest = ((struct finding *)conclusion->findings->pdata[0])->lead->process;
    else
        interest.gravest = processes_main(all);
    g_ptr_array_sort_with_data(processes, compare_interest, &interest);
    return processes;
}

static bool is_past_sibling(const struct process *process, const struct process *other)
{
    return process->final && process->path == other->path &&
           process->parent_id == other->parent_id && g_str_equal(process->program, other->program);
}

GPtrArray *report_leading_processes(const GPtrArray *by_interest,
                                    const struct conclusion *conclusion)
{
    enum { MOST = 8, MOST_SIBLINGS = 3, BRIEF_PARTS = 10 };
    g_autoptr(GHashTable) with_findings = processes_with_findings(conclusion);
    GPtrArray *leading = g_ptr_array_new();
    for (guint i = 0; i < by_interest->len && leading->len < MOST; i++) {
        struct process *process = by_interest->pdata[i];
        const struct process *first = by_interest->pdata[0];
        bool helps =
            process->path == first->path && !g_hash_table_contains(with_findings, process) &&
            (program_is_launcher(process->program) ||
             (process->final && process_seen_s(process) * BRIEF_PARTS < process_seen_s(first)));
        guint siblings = 0;
        for (guint j = 0; j < leading->len && process->labels->len == 0; j++)
            siblings += is_past_sibling(process, leading->pdata[j]);
        if (i == 0 || process_ended_badly(process) || (!helps && siblings < MOST_SIBLINGS))
            g_ptr_array_add(leading, process);
    }
    return leading;
}

bool report_doubts_quote(const struct conclusion *conclusion, const char *warning)
{
    for (guint i = 0; i < conclusion->doubts->len; i++)
        if (g_str_has_suffix(conclusion->doubts->pdata[i], warning))
            return true;
    return false;
}

static void shared_warning_clear(void *item)
{
    g_free(((struct shared_warning *)item)->who);
}

GArray *report_shared_warnings(const GPtrArray *processes)
{
    GArray *shared = g_array_new(false, false, sizeof(struct shared_warning));
    g_array_set_clear_func(shared, shared_warning_clear);
    g_autoptr(GHashTable) sharers = g_hash_table_new(g_str_hash, g_str_equal);
    bool placed = report_processes_differ_in_place(processes);
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        for (guint j = 0; j < process->warnings->len; j++) {
            const struct warning *warning = &g_array_index(process->warnings, struct warning, j);
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(sharers, warning->text));
            if (g_hash_table_insert(sharers, warning->text, GUINT_TO_POINTER(count + 1)))
                g_array_append_vals(
                    shared, &(struct shared_warning){warning, process_title(process, placed)}, 1);
        }
    }
    for (guint i = 0; i < shared->len; i++) {
        struct shared_warning *one = &g_array_index(shared, struct shared_warning, i);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(sharers, one->warning->text));
        if (count > 1) {
            g_free(one->who);
            one->who = g_strdup_printf("%u processes", count);
        }
    }
    return shared;
}

GPtrArray *report_warnings(const GPtrArray *processes, const struct conclusion *conclusion)
{
    g_autoptr(GArray) shared = report_shared_warnings(processes);
    bool several = processes->len > 1;
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < shared->len; i++) {
        const struct shared_warning *one = &g_array_index(shared, struct shared_warning, i);
        if (!report_doubts_quote(conclusion, one->warning->text))
            g_ptr_array_add(sentences,
                            g_strconcat("Warning", several ? " for " : "", several ? one->who : "",
                                        ": ", one->warning->text, NULL));
    }
    return sentences;
}
