// How a report for a person names and orders processes.
#include "report/report.h"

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

static int compare_interest(const void *left, const void *right, void *with_findings)
{
    int64_t keys[2][4];
    for (int i = 0; i < 2; i++) {
        const struct process *process = *(struct process *const *)(i ? right : left);
        keys[i][0] = process->oom_killed > 0;
        keys[i][1] = g_hash_table_contains(with_findings, process);
        keys[i][2] = process->state != PROCESS_EXECED;
        keys[i][3] = process_activity(process);
    }
    for (int key = 0; key < 4; key++)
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
    g_ptr_array_sort_with_data(processes, compare_interest, with_findings);
    return processes;
}
