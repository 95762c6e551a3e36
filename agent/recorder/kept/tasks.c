// Threads and zombies use up the same limits.
#include "recorder/kept/kept.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <string.h>

static void call_threads(struct process *process)
{
    struct roll *roll = &process->probes->kept->threads;
    if (!roll_begin(roll))
        return;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process->proc_pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *task; tasks && (task = g_dir_read_name(tasks));) {
        int64_t id = proc_number(task, "");
        if (id == process->proc_pid)
            continue;
        struct roll_entry *entry = roll_answer(roll, (uint64_t)id, 1);
        entry->site = sites_find(process->sites, SITE_UNSEEN(KIND_THREAD));
        g_autofree char *name = entry->handle ? NULL : proc_read("%s/%s/comm", path, task);
        roll_count(roll, entry, 0, name ? g_strchomp(name) : NULL);
    }
    roll_end(roll);
}

static void consider(struct limit *nearest, const char *source, int64_t used, int64_t maximum)
{
    limit_consider(nearest, source, MIN(used, maximum), maximum);
}

void tasks_observe(struct process *process)
{
    struct probe_state *probes = process->probes;
    if (probes->is_outside)
        call_threads(process);
    int64_t threads = probes->usage.threads;
    if (threads <= 0 || probes_at_exit(process))
        return;
    int64_t zombies = roll_total(&probes->kept->zombies).live;
    struct limit nearest = usage_tasks_in_cgroup(&probes->usage);
    consider(&nearest, "RLIMIT_NPROC", threads + zombies, probes->usage.most_tasks);
    consider(&nearest, "threads-max", threads + zombies, kept_setting("kernel/threads-max"));
    consider(&nearest, "pid_max", threads + zombies, kept_setting("kernel/pid_max"));
    int64_t room = nearest.source ? MAX(nearest.maximum - nearest.used, 0) : -1;
    kept_set_limit(process, RESOURCE_THREADS, nearest.source, threads, room);
    kept_set_limit(process, RESOURCE_PROCESSES, nearest.source, zombies, room);
}
