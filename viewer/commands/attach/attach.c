// The work is shared: gdb or a JVM loads the agent, and the agent's life/attach.c installs the
// hooks.
#include "cli/command.h"
#include "cli/output.h"
#include "cli/tree.h"
#include "commands/attach/gdb.h"
#include "commands/attach/hotspot.h"
#include "commands/attach/obstacles.h"
#include "commands/attach/resident.h"
#include "commands/run/options.h"
#include "commands/run/recorder.h"
#include "support/client.h"
#include "support/proc.h"
#include "support/settings.h"

#include <signal.h>
#include <string.h>

enum { RECORDER_TIMEOUT_MS = 30000 };

static gboolean despite_seccomp;

static const GOptionEntry options[] = {
    {"despite-seccomp", 0, 0, G_OPTION_ARG_NONE, &despite_seccomp,
     "Attach even if the process has a seccomp filter of its own"},
    {0},
};

static const GOptionEntry *setting_options(void)
{
    return run_options_except((const char *[]){"follow", "suppressions", "app", NULL});
}

static void dismiss(const struct launched_recorder *recorder, bool remove_recording)
{
    g_auto(Descriptor) connection = control_connect(recorder->address.name);
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (peer.pid > 0)
        kill(peer.pid, SIGKILL);
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; remove_recording && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = g_strconcat(recorder->recording, suffixes[i], NULL);
        unlink(path);
    }
}

static bool load_agent(pid_t pid, const char *library, GError **error)
{
    g_auto(Descriptor) jvm = hotspot_connect(pid);
    if (jvm >= 0)
        return hotspot_load_agent(jvm, library, error);
    if (!gdb_call(pid, library, "tenure_attach", error))
        return false;
    if (hotspot_is_in(pid))
        cli_say("its JVM does not listen for tools, so counters, Java stacks and objects are not "
                "seen; preload tenure to see them");
    return true;
}

static bool attach_to(pid_t pid, struct settings *settings, GError **error)
{
    g_autofree char *library = tree_find("lib/libtenure.so", error);
    // A second copy of the agent would not hear of new libraries.
    g_autofree char *agent = resident_agent(pid) ?: g_strdup(library);
    struct proc_stat stat = {0};
    proc_stat(pid, &stat);
    if (!library || !attach_is_possible(pid, agent, despite_seccomp, error))
        return false;
    if (resident_state(pid) == RESIDENT_COUNTING)
        return fail_with(error, "it is monitored already; 'tenure ps' shows its recording");

    if (!settings->output)
        settings->output =
            g_strdup_printf("tenure.%s.%d.db", g_strdelimit(stat.name, "/", '_'), pid);
    g_setenv("TENURE_OUTPUT", settings->output, true);
    bool is_new = !g_file_test(settings->output, G_FILE_TEST_EXISTS);
    struct launched_recorder recorder = {0};
    if (!launched_recorder_start(&recorder, library, stat.name, pid, error))
        return false;
    g_autofree char *recording = recorder.recording;
    g_setenv(CONTROL_VARIABLE, recorder.variable, true);
    if (!attach_stays_outside(pid) && !load_agent(pid, agent, error)) {
        dismiss(&recorder, is_new);
        return false;
    }
    g_autofree char *stored =
        client_request(recorder.address.name, (struct control_request){.type = REQUEST_OBSERVE},
                       NULL, RECORDER_TIMEOUT_MS, error);
    if (stored && !settings->quiet)
        cli_say("recording %s %d into %s; watch it with 'tenure top %d'", stat.name, pid, recording,
                pid);
    return stored != NULL;
}

static int attach(char **arguments, GError **error)
{
    guint64 pid = 0;
    if (g_strv_length(arguments) != 1 ||
        !g_ascii_string_to_unsigned(*arguments, 10, 1, INT32_MAX, &pid, NULL))
        return cli_fail(error, "give one pid, as in 'tenure attach 4121'");
    g_autoptr(Settings) settings = settings_new();
    if (!settings_read_environment(settings, environ, error))
        return EXIT_TROUBLE;
    if (attach_to((pid_t)pid, settings, error))
        return 0;
    g_prefix_error(error, "cannot attach to %d: ", (int)pid);
    return EXIT_TROUBLE;
}

COMMAND(attach, .order = 15, .arguments = "PID",
        .summary = "Start monitoring a process that is already running",
        .description =
            "It needs the right to debug the process and, unless that is a JVM, gdb. What "
            "the process acquired earlier stays unknown. Monitoring lasts until "
            "'tenure detach', the end of --duration, or the end of the process.",
        .options = options, .more_options = setting_options, .run = attach);
