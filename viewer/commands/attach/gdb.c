#include "commands/attach/gdb.h"

#include "cli/tree.h"
#include "support/error.h"
#include "support/proc.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { LOADING_PATIENCE_S = 30, POLL_US = 10000 };

#define VERDICT_PREFIX "tenure-attach: "
#define LOADING_NOTICE "tenure-attach-loading"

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

bool gdb_call(pid_t pid, const char *library, const char *entry, GError **error)
{
    g_autofree char *gdb = g_find_program_in_path("gdb");
    if (!gdb)
        return fail_with(error, "this command needs gdb; install it");
    g_autofree char *script = tree_find("lib/tenure/inject.py", error);
    g_autofree char *pid_text = g_strdup_printf("%d", pid);
    g_setenv("ATTACH_PID", pid_text, true);
    g_setenv("ATTACH_LIBRARY", library, true);
    g_setenv("ATTACH_ENTRY", entry, true);
    return script && inject(gdb, script, error);
}
