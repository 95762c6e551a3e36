#include "recorder/probes/leisure.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

void threads_choose_task(struct process *process)
{
    struct proc_stat stat;
    process->proc_task = process->proc_pid;
    if (!proc_stat(process->proc_pid, &stat) || stat.state != 'Z')
        return;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process->proc_pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *name;
         tasks && process->proc_task == process->proc_pid && (name = g_dir_read_name(tasks));)
        process->proc_task = (pid_t)proc_number(name, "");
}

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
        survey_can_wait(&process->probes->thread_survey, process) ||
        !survey_begin(&process->probes->thread_survey, process->observed_us))
        return;
    const GPtrArray *sites = process->handles->grouped;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        for (GList *link = site->kind == KIND_THREAD ? site->handles->members.head : NULL; link;
             link = link->next)
            read_name(process, link->data);
    }
    survey_end(&process->probes->thread_survey, process->observed_us, process->settings->tick_us);
}
