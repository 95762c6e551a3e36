#include "cli/command.h"
#include "report/running.h"

#include <stdio.h>

static gboolean only_pids;

static const GOptionEntry options[] = {
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &only_pids, "Print only the pids"},
    {0},
};

static int run_ps(char **arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Model) model = running_open();
    g_autoptr(GPtrArray) running = running_processes(model);
    if (!only_pids)
        running_print(running);
    for (guint i = 0; only_pids && i < running->len; i++)
        printf("%d\n", ((struct process *)running->pdata[i])->pid);
    return 0;
}

COMMAND(ps, .order = 20, .summary = "List the monitored processes, like jps",
        .description = "It shows your own processes; root sees everyone's.", .options = options,
        .run = run_ps);
