#include "recorder/probes/probes.h"
#include "support/proc.h"

static void read_name(const struct process *process, struct handle *thread)
{
    if (thread->thread_id <= 0 || (thread->flags & ROW_FINISHED))
        return;
    g_autofree char *name =
        proc_read("/proc/%d/task/%d/comm", process->proc_pid, thread->thread_id);
    if (!name)
        return;
    g_autofree char *valid = g_utf8_make_valid(g_strchomp(name), -1);
    handle_set_label(thread, valid);
    thread->label_is_from_proc = true;
}

void threads_inspect(struct process *process)
{
    if (process->proc_pid != process->own_pid ||
        !survey_begin(&process->thread_survey, process->observed_us))
        return;
    const GPtrArray *sites = process->handles->grouped;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        for (GList *link = site->kind == KIND_THREAD ? site->handles->members.head : NULL; link;
             link = link->next)
            read_name(process, link->data);
    }
    survey_end(&process->thread_survey, process->observed_us, process->settings->tick_us);
}
