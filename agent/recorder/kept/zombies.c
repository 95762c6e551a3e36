// Children that have ended and were not reaped. The kernel lists none for a program that ignores
// SIGCHLD, or that waits in any way at all, so no hook has to see that.
#include "recorder/kept/kept.h"
#include "recorder/probes/leisure.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <stdlib.h>
#include <string.h>

// False if the kernel keeps no such lists.
static bool list_by_thread(const struct process *process, GHashTable *children)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process->proc_pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    bool listed = !tasks;
    for (const char *task; tasks && (task = g_dir_read_name(tasks));) {
        // A reading may skip a child if another is reaped meanwhile.
        for (int reading = 0; reading < 2; reading++) {
            g_autofree char *text = proc_read("%s/%s/children", path, task);
            listed |= text != NULL;
            if (!text || !*text)
                break;
            char *next = text;
            for (long pid; (pid = strtol(next, &next, 10)) > 0;)
                g_hash_table_add(children, GINT_TO_POINTER(pid));
        }
    }
    return listed;
}

static void list_everyone(GHashTable *children)
{
    g_autoptr(GArray) pids = proc_list();
    for (guint i = 0; i < pids->len; i++)
        g_hash_table_add(children, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
}

static int64_t nth_number(const char *text, const char *key, unsigned skipped)
{
    char *next = text ? strstr(text, key) : NULL;
    int64_t number = -1;
    next = next ? next + strlen(key) : NULL;
    for (unsigned i = 0; next && *next == '\t' && i <= skipped; i++)
        number = strtol(next, &next, 10);
    return number;
}

// The child's pid as its parent knows it: NSpid has one for each nested namespace.
static pid_t pid_in_parent(const struct process *process, pid_t listed)
{
    if (process->proc_pid == process->own_pid)
        return listed;
    g_autofree char *parents = proc_read("/proc/%d/status", process->proc_pid);
    g_autofree char *childs = proc_read("/proc/%d/status", listed);
    enum { DEEPEST_NAMESPACE = 32 };
    unsigned depth = 0;
    while (depth < DEEPEST_NAMESPACE && nth_number(parents, "\nNSpid:", depth) != process->own_pid)
        depth++;
    return (pid_t)nth_number(childs, "\nNSpid:", depth);
}

static void examine(void *pid, void *unused G_GNUC_UNUSED, void *context)
{
    struct process *process = context;
    struct kept *kept = process->probes->kept;
    pid_t listed = GPOINTER_TO_INT(pid);
    struct proc_stat stat;
    if (!proc_stat(listed, &stat) || stat.parent != process->proc_pid)
        return;
    // A process whose first thread has ended has the same state.
    bool has_ended = stat.state == 'Z' && stat.threads <= 1;
    struct roll_entry *entry = roll_answer(&kept->zombies, (uint64_t)pid_in_parent(process, listed),
                                           2 * (uint64_t)stat.start_time + has_ended);
    // Every child is a zombie for a moment, so it must be seen twice. A running child with no known
    // stack is looked into after 2, 4, 8... ticks.
    if (has_ended && entry->streak > 1)
        roll_count(&kept->zombies, entry, 0, stat.name);
    else if (!has_ended && !entry->site && entry->streak > 1 &&
             (entry->streak & (entry->streak - 1)) == 0)
        g_array_append_val(kept->strange_children, listed);
}

// Go starts its children by system calls of its own, and PID 1 adopts orphans.
static bool may_have_children(const struct process *process)
{
    return !roll_is_empty(&process->probes->kept->zombies) ||
           process->probes->status.children_started > 0 || process->probes->is_outside ||
           process->probes->language == LANGUAGE_GO || process->own_pid == 1 ||
           process_was_attached(process) ||
           (process->parent && process->parent->pid == process->pid);
}

void zombies_observe(struct process *process)
{
    struct roll *roll = &process->probes->kept->zombies;
    g_array_set_size(process->probes->kept->strange_children, 0);
    if (probes_at_exit(process) ? roll_total(roll).live == 0 : !may_have_children(process))
        return;
    if (survey_can_wait(&roll->survey, process) || !roll_begin(roll))
        return;
    g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
    if (!list_by_thread(process, children))
        list_everyone(children);
    g_hash_table_foreach(children, examine, process);
    roll_end(roll);
}
