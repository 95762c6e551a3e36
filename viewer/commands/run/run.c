#include "cli/command.h"
#include "cli/output.h"
#include "cli/tree.h"
#include "commands/run/child.h"
#include "commands/run/options.h"
#include "commands/run/preload.h"
#include "commands/run/recorder.h"
#include "commands/run/relay.h"
#include "ledger/plan.h"
#include "report/summary.h"
#include "support/privileges.h"
#include "support/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static int fail_to_run(const char *program, int cause, GError **error)
{
    cli_fail(error, "cannot run '%s': %s; check %s", program, g_strerror(cause),
             cause == ENOENT ? "its name, PATH and any #! line" : "that it is an executable file");
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

// Says why exec would fail, before there is a recording to leave behind.
static int why_not_executable(const char *program)
{
    if (strchr(program, '/'))
        return access(program, F_OK) < 0 ? errno : EACCES;
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (char **folder = folders; *program && *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, program, NULL);
        if (access(path, F_OK) == 0)
            return EACCES;
    }
    return ENOENT;
}

static const char *shortened(const char *path)
{
    g_autofree char *here = g_get_current_dir();
    return g_str_has_prefix(path, here) && path[strlen(here)] == '/' ? path + strlen(here) + 1
                                                                     : path;
}

// From here on the status is the command's, whatever happens to the recording.
static void conclude(const struct launched_recorder *recorder, const char *path, pid_t pid,
                     int wait_status, bool quiet)
{
    g_autoptr(GError) error = NULL;
    if (!launched_recorder_finish(recorder, path, pid, wait_status, &error))
        cli_say("%s is incomplete: %s", recorder->recording, error->message);
    else if (!quiet && !report_summary(stderr, shortened(recorder->recording), pid, &error))
        cli_say("%s", error->message);
}

static int launch(char **command, const char *path, const char *library, bool quiet, GError **error)
{
    struct child child;
    if (!child_fork(&child, command, error))
        return EXIT_LAUNCHER_TROUBLE;
    struct relay relay = {.socket = -1};
    struct launched_recorder recorder = {0};
    if (!relay_start(&relay, child.pid, error) ||
        !launched_recorder_start(&recorder, library, *command, child.pid, error)) {
        relay_stop(&relay);
        child_abandon(&child);
        return EXIT_LAUNCHER_TROUBLE;
    }
    int cause = child_release(&child, recorder.variable);
    int wait_status = relay_until_end(&relay);
    relay_stop(&relay);
    privileges_renounce(); // The summary takes work, and a daemon may be running on.
    conclude(&recorder, path, child.pid, wait_status, quiet || cause);
    g_free(recorder.recording);
    return cause ? fail_to_run(*command, cause, error) : child_mirror_end(wait_status);
}

static bool check_followed(char *path, GError **error)
{
    g_autofree char *planner = tree_find("lib/tenure/" PLANNER_NAME, error);
    g_autofree char *complaint = NULL;
    int status = 0;
    return planner &&
           g_spawn_sync(NULL, (char *[]){planner, PLANNER_CHECK, path, NULL}, NULL, 0, NULL, NULL,
                        &complaint, NULL, &status, error) &&
           (status == 0 || fail_with(error, "--follow: %s",
                                     *complaint ? complaint : PLANNER_NAME " could not read it"));
}

static int run(char **command, GError **error)
{
    if (!*command)
        return cli_fail(error, "nothing to run; give a program, as in 'tenure run -- PROGRAM'");
    g_autoptr(Settings) settings = settings_new();
    if (!settings_read_environment(settings, environ, error))
        return EXIT_LAUNCHER_TROUBLE;
    g_autofree char *path = g_find_program_in_path(*command);
    if (!path)
        return fail_to_run(*command, why_not_executable(*command), error);
    if (settings->followed && !check_followed(path, error))
        return EXIT_LAUNCHER_TROUBLE;
    g_autofree char *library = tree_find("lib/libtenure.so", error);
    if (!library || !preload_first(library, error))
        return EXIT_LAUNCHER_TROUBLE;
    return launch(command, path, library, settings->quiet, error);
}

COMMAND(run, .order = 10, .arguments = "[--] PROGRAM [ARGUMENT...]",
        .summary = "Run a program and record what it holds",
        .description = "The program's input, output, signals and exit status are its own. Its "
                       "children and daemons go into the same recording. Each setting is also a "
                       "variable, such as TENURE_OLD_AFTER for --old-after.",
        .more_options = run_options, .launches = true, .run = run);
