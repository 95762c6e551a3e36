#include "recorder/stragglers.h"

#include "ledger/control.h"
#include "support/proc.h"

#include <string.h>

struct straggler {
    pid_t pid; // As /proc lists it.
    int64_t start_time;
};

struct stragglers {
    GArray *known;
    bool may_have_children;
};

struct stragglers *stragglers_new(void)
{
    struct stragglers empty = {g_array_new(false, false, sizeof(struct straggler))};
    return g_memdup2(&empty, sizeof empty);
}

static void add(struct stragglers *stragglers, pid_t listed)
{
    struct proc_stat stat;
    if (proc_stat(listed, &stat))
        g_array_append_vals(stragglers->known, &(struct straggler){listed, stat.start_time}, 1);
}

static void forget_ended(struct stragglers *stragglers)
{
    for (guint i = stragglers->known->len; i-- > 0;) {
        const struct straggler *straggler = &g_array_index(stragglers->known, struct straggler, i);
        if (!proc_alive(straggler->pid, straggler->start_time))
            g_array_remove_index_fast(stragglers->known, i);
    }
}

void stragglers_note(struct stragglers *stragglers, pid_t pid)
{
    guint count = stragglers->known->len;
    if ((count & (count - 1)) == 0)
        forget_ended(stragglers);
    add(stragglers, proc_listed_pid(pid));
    stragglers->may_have_children = true;
}

pid_t stragglers_at(const struct stragglers *stragglers, unsigned index)
{
    return index < stragglers->known->len
               ? g_array_index(stragglers->known, struct straggler, index).pid
               : 0;
}

bool stragglers_know_of(pid_t pid, const char *name)
{
    g_autofree char *assignment = g_strconcat(CONTROL_VARIABLE "=", name, ":", NULL);
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *environment = NULL;
    gsize bytes = 0;
    return g_file_get_contents(path, &environment, &bytes, NULL) &&
           memmem(environment, bytes, assignment, strlen(assignment));
}

// An orphan keeps no trace of its parents but their environment.
static void find_children(struct stragglers *stragglers, const char *name)
{
    g_autoptr(GArray) pids = proc_list();
    for (guint i = 0; i < pids->len; i++)
        if (stragglers_know_of(g_array_index(pids, pid_t, i), name))
            add(stragglers, g_array_index(pids, pid_t, i));
}

bool stragglers_remain(struct stragglers *stragglers, const char *name)
{
    forget_ended(stragglers);
    // A process that is in the middle of an exec shows no environment, so look twice.
    for (int look = 0; look < 2 && stragglers->may_have_children && !stragglers->known->len;
         look++) {
        g_usleep(look * 20 * G_TIME_SPAN_MILLISECOND);
        find_children(stragglers, name);
    }
    return stragglers->may_have_children = stragglers->known->len > 0;
}
