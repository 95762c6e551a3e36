// The recorder ends the process's row and tells its agent, whose life/detach.c does the rest.
#include "cli/command.h"
#include "cli/output.h"
#include "commands/attach/gdb.h"
#include "commands/attach/hotspot.h"
#include "commands/attach/obstacles.h"
#include "commands/attach/resident.h"
#include "model/model.h"
#include "support/client.h"
#include "support/proc.h"

enum { RECORDER_TIMEOUT_MS = 10000, AGENT_PATIENCE_US = 1000000, POLL_US = 10000 };

static gboolean quiet;

static const GOptionEntry options[] = {
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print nothing but errors"},
    {0},
};

// Returns the recording's path.
static char *ask_recorder(pid_t pid, const char *target, GError **error)
{
    g_autoptr(Model) model = model_open((const char *[]){target, NULL}, NULL, error);
    if (!model)
        return NULL;
    const struct process *process = model_main_process(model);
    if (process->pid != pid || process->state != PROCESS_RUNNING || !process->control) {
        fail_with(error, "it is not monitored; 'tenure ps' lists those that are");
        return NULL;
    }
    g_autofree char *reply = client_request(
        process->control, (struct control_request){.type = REQUEST_DETACH, .pid = pid}, NULL,
        RECORDER_TIMEOUT_MS, error);
    return reply ? g_strdup(process->path) : NULL;
}

// The agent leaves during the program's own calls. gdb stands in for a program that makes none.
static bool await_agent(pid_t pid)
{
    int64_t deadline_us = g_get_monotonic_time() + AGENT_PATIENCE_US;
    while (resident_state(pid) == RESIDENT_LEAVING && g_get_monotonic_time() < deadline_us)
        g_usleep(POLL_US);
    g_autofree char *agent = resident_agent(pid);
    return resident_state(pid) != RESIDENT_LEAVING ||
           (agent && !hotspot_is_in(pid) && attach_is_possible(pid, agent, false, NULL) &&
            gdb_call(pid, agent, "tenure_finish_detach", NULL));
}

static bool detach_from(pid_t pid, const char *target, GError **error)
{
    struct proc_stat stat;
    if (!proc_stat(pid, &stat))
        return fail_with(error, "there is no such process");
    enum resident_state state = resident_state(pid);
    g_autoptr(GError) cause = NULL;
    g_autofree char *recording = state == RESIDENT_LEAVING || state == RESIDENT_ABANDONED
                                     ? NULL
                                     : ask_recorder(pid, target, &cause);
    if (!recording && !resident_order_leave(pid))
        return fail_with(error, "%s", cause ? cause->message : "it is protected; run as root");
    bool has_left = await_agent(pid);
    if (quiet)
        return true;
    if (recording)
        cli_say("detached from %s %d; 'tenure report %s' shows what was recorded", stat.name, pid,
                recording);
    else
        cli_say("detached from %s %d", stat.name, pid);
    if (!has_left)
        cli_say("it will get the agent's memory back when it next allocates or opens something");
    return true;
}

static int detach(char **arguments, GError **error)
{
    guint64 pid = 0;
    if (g_strv_length(arguments) != 1 ||
        !g_ascii_string_to_unsigned(*arguments, 10, 1, INT32_MAX, &pid, NULL))
        return cli_fail(error, "give one pid, as in 'tenure detach 4121'");
    if (detach_from((pid_t)pid, *arguments, error))
        return 0;
    g_prefix_error(error, "cannot detach from %d: ", (int)pid);
    return EXIT_TROUBLE;
}

COMMAND(detach, .order = 16, .arguments = "PID",
        .summary = "Stop monitoring a process, and leave it running",
        .description = "The process and its monitored descendants get back their speed and the "
                       "agent's memory, whether tenure was attached or preloaded. They can be "
                       "attached again.",
        .options = options, .run = detach);
