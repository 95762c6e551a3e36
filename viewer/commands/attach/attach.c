// The work is shared: inject.py picks the moment and loads the agent, and the agent's
// loader/attach.c installs the hooks.
#include "cli/command.h"
#include "cli/output.h"
#include "cli/tree.h"
#include "commands/attach/obstacles.h"
#include "commands/run/options.h"
#include "commands/run/recorder.h"
#include "support/client.h"
#include "support/proc.h"
#include "support/settings.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { RECORDER_TIMEOUT_MS = 30000, LOADING_PATIENCE_S = 30, POLL_US = 10000 };

#define VERDICT_PREFIX "tenure-attach: "
#define LOADING_NOTICE "tenure-attach-loading"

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

// If gdb ended in the middle of a call, the process would crash. So Ctrl-C must not reach it.
static void leave_session(void *data G_GNUC_UNUSED)
{
    setsid();
}

static char *written_to(int file)
{
    return proc_read("/proc/self/fd/%d", file) ?: g_strdup("");
}

// Loading waits for any lock that another thread has taken meanwhile, and a call that is under way
// cannot be taken back. So gdb is left to see it through.
static bool await_gdb(GPid gdb, int output, GError **error)
{
    int64_t deadline_us = INT64_MAX;
    for (; waitpid(gdb, NULL, WNOHANG) == 0; g_usleep(POLL_US)) {
        g_autofree char *text = deadline_us == INT64_MAX ? written_to(output) : NULL;
        if (text && strstr(text, LOADING_NOTICE))
            deadline_us = g_get_monotonic_time() + LOADING_PATIENCE_S * G_TIME_SPAN_SECOND;
        if (g_get_monotonic_time() > deadline_us)
            return fail_with(
                error,
                "the thread that loads the agent has waited %d s, probably for a lock; "
                "it will carry on unmonitored once it has that, so do not kill gdb "
                "(process %d), which then lets go by itself",
                LOADING_PATIENCE_S, gdb);
    }
    return true;
}

// gdb writes to files, as it may outlive this command.
static bool inject(const char *gdb, const char *script, GError **error)
{
    const char *command[] = {gdb, "-nx", "-batch", "-x", script, NULL};
    g_auto(Descriptor) output_file = memfd_create("gdb-output", MFD_CLOEXEC);
    g_auto(Descriptor) complaints_file = memfd_create("gdb-complaints", MFD_CLOEXEC);
    GPid child = 0;
    if (!g_spawn_async_with_fds(NULL, (char **)command, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                leave_session, NULL, &child, -1, output_file, complaints_file,
                                error) ||
        !await_gdb(child, output_file, error))
        return false;
    g_autofree char *output = written_to(output_file);
    g_autofree char *complaints = written_to(complaints_file);
    char *verdict = g_strrstr(output, VERDICT_PREFIX);
    if (!verdict) {
        const char *last_line = strrchr(g_strchomp(complaints), '\n');
        return fail_with(error, "gdb failed (%s); it must have been built with Python",
                         last_line ? last_line + 1 : complaints);
    }
    verdict += strlen(VERDICT_PREFIX);
    verdict[strcspn(verdict, "\n")] = '\0';
    return g_str_equal(verdict, "ok") || fail_with(error, "%s", verdict);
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

static bool attach_to(pid_t pid, struct settings *settings, GError **error)
{
    g_autofree char *library = tree_find("lib/libtenure.so", error);
    g_autofree char *script = library ? tree_find("lib/tenure/inject.py", error) : NULL;
    struct proc_stat stat = {0};
    proc_stat(pid, &stat);
    if (!script || !attach_is_possible(pid, library, despite_seccomp, error))
        return false;
    g_autofree char *gdb = g_find_program_in_path("gdb");
    if (!gdb)
        return fail_with(error, "this command needs gdb; install it");

    if (!settings->output)
        settings->output =
            g_strdup_printf("tenure.%s.%d.db", g_strdelimit(stat.name, "/", '_'), pid);
    g_setenv("TENURE_OUTPUT", settings->output, true);
    bool is_new = !g_file_test(settings->output, G_FILE_TEST_EXISTS);
    struct launched_recorder recorder = {0};
    if (!launched_recorder_start(&recorder, library, stat.name, pid, error))
        return false;
    g_autofree char *recording = recorder.recording;
    g_autofree char *pid_text = g_strdup_printf("%d", pid);
    g_setenv(CONTROL_VARIABLE, recorder.variable, true);
    g_setenv("ATTACH_PID", pid_text, true);
    g_setenv("ATTACH_LIBRARY", library, true);
    if (!inject(gdb, script, error)) {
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
        .description = "It needs gdb, and the right to debug the process. What the process "
                       "acquired earlier stays unknown. Monitoring lasts until the process ends.",
        .options = options, .more_options = setting_options, .run = attach);
