#include "recorder/detaching.h"

#include "recorder/lifecycle.h"
#include "recorder/process/watch.h"

// How long a process goes on counting for a standing recorder's successor.
enum { OUTAGE_MS = 15 * 60 * 1000 };

bool detaching_watch(struct process *process)
{
    process->watch = watch_begin(*process->ledger, process->run->is_standing ? OUTAGE_MS : 0);
    return !watch_has_left(process->watch);
}

// A forked child's hello may come after its parent has been let go.
void detaching_plan(struct process *process)
{
    int64_t duration_us = process->settings->duration_us;
    if (process->parent && process->parent->detach_us && (process->forked || duration_us))
        process->detach_us = process->parent->detach_us;
    else if (duration_us)
        process->detach_us = process->started_us + duration_us;
}

static bool descends_from(const struct process *process, const struct process *ancestor)
{
    while (process && process != ancestor)
        process = process->parent;
    return process != NULL;
}

bool detaching_request(struct recorder *recorder, pid_t pid)
{
    const GPtrArray *all = recorder->run.processes;
    const struct process *first = NULL;
    for (guint i = 0; i < all->len; i++) {
        struct process *process = all->pdata[i];
        if (process->pid == pid && !lifecycle_check_end(process))
            first = process;
        if (first && descends_from(process, first))
            process->detach_us = g_get_monotonic_time();
    }
    return first != NULL;
}

void detaching_review(struct recorder *recorder)
{
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        struct process *process = recorder->run.processes->pdata[i];
        int64_t left_us = process->detach_us - g_get_monotonic_time();
        if (!process_is_running(process))
            continue;
        if (watch_has_left(process->watch) || (process->detach_us && left_us <= 0))
            lifecycle_detach(process);
        else if (process->detach_us)
            run_wake(&recorder->run, left_us);
    }
}
