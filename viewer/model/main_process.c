// Picks out the process that does the work, from the shells and watchdogs that wait for it.
#include "model/private.h"

int64_t process_activity(const struct process *process)
{
    if (process->private->activity != UNKNOWN)
        return process->private->activity;
    struct source *source = process->private->source;
    struct recording *recording = source_begin(source, source_late_error(source));
    if (!recording)
        return 0;
    int64_t activity = sql_number(recording,
                                  "SELECT (SELECT count(*) FROM history WHERE process = ?1) * "
                                  "(SELECT max(peak_bytes) + 1 FROM sample WHERE process = ?1)",
                                  sql_int(process->id));
    source_end(source, source_late_error(source));
    process->private->activity = activity;
    return activity;
}

static int standing_of(const struct process *process)
{
    return (process->state == PROCESS_RUNNING) + (process->state != PROCESS_EXECED);
}

struct process *processes_main(const GPtrArray *processes)
{
    int standing = 0;
    for (guint i = 0; i < processes->len; i++)
        standing = MAX(standing, standing_of(processes->pdata[i]));
    struct process *best = NULL;
    int64_t most = 0;
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (standing_of(process) < standing)
            continue;
        int64_t activity = process_activity(process);
        if (!best || activity >= most) {
            best = process;
            most = activity;
        }
    }
    return best;
}

struct process *model_main_process(const struct model *model)
{
    return processes_main(model->processes);
}
