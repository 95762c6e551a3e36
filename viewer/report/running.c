#include "report/running.h"

#include "cli/output.h"
#include "text/terminal.h"
#include "text/words.h"

static int compare_pids(const void *left, const void *right)
{
    return (*(struct process *const *)left)->pid - (*(struct process *const *)right)->pid;
}

void running_print(const GPtrArray *processes)
{
    static const char format[] = "%7s  %-15s %11s  %s%*s  %s\n";
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    int path_columns = terminal_text_columns("RECORDING");
    for (guint i = 0; i < processes->len; i++) {
        g_ptr_array_add(paths, terminal_safe(((struct process *)processes->pdata[i])->path));
        path_columns = MAX(path_columns, terminal_text_columns(paths->pdata[i]));
    }
    printf(format, "PID", "PROGRAM", "UPTIME", "RECORDING",
           path_columns - terminal_text_columns("RECORDING"), "", "COMMAND");
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        g_autofree char *pid = g_strdup_printf("%d", process->pid);
        g_autofree char *name = terminal_safe(process->name);
        g_autofree char *command = terminal_safe(process->command);
        double uptime_s = (double)(g_get_real_time() - process->started_at) / G_USEC_PER_SEC;
        printf(format, pid, name, words_duration(uptime_s).text, (char *)paths->pdata[i],
               path_columns - terminal_text_columns(paths->pdata[i]), "", command);
    }
}

struct model *running_open(void)
{
    struct model *model = model_new(NULL);
    g_autoptr(GPtrArray) targets = targets_live();
    for (guint i = 0; i < targets->len; i++) {
        g_autoptr(GError) error = NULL;
        if (!model_add(model, targets->pdata[i], &error))
            cli_say("%s", error->message);
    }
    return model;
}

GPtrArray *running_processes(const struct model *model)
{
    const GPtrArray *all = model_processes(model);
    GPtrArray *running = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (((struct process *)all->pdata[i])->state == PROCESS_RUNNING)
            g_ptr_array_add(running, all->pdata[i]);
    g_ptr_array_sort(running, compare_pids);
    return running;
}
