#include "cli/command.h"
#include "cli/output.h"

#include <locale.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

// A reader that has seen enough, such as head, ends us quietly, whatever our parent arranged.
static void die_on_closed_pipe(void)
{
    sigset_t pipe_signal;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &pipe_signal, NULL);
}

static int dispatch(char **words, GError **error)
{
    if (!*words)
        return cli_fail(error, "no command given; 'tenure --help' lists them");
    if (strcmp(*words, "--version") == 0 || strcmp(*words, "-V") == 0) {
        puts("tenure " TENURE_VERSION);
        return 0;
    }
    bool wants_help = strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0;
    const struct command *command = command_named(wants_help ? "help" : *words, error);
    if (!command)
        return EXIT_TROUBLE;
    if (!command->launches) {
        die_on_closed_pipe();
        // Only the character set: numbers keep the form that scripts expect.
        setlocale(LC_CTYPE, "");
    }
    int status = command_execute(command, words, error);
    return *error && command->launches ? MAX(status, EXIT_LAUNCHER_TROUBLE) : status;
}

int main(int argc, char **argv)
{
    // SQLite's memory statistics take a lock for each allocation.
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    g_autoptr(GError) error = NULL;
    int status = dispatch(argv + MIN(argc, 1), &error);
    if (cli_flush(error ? NULL : &error) && !error)
        return status;
    cli_say("%s", error->message);
    return MAX(status, EXIT_TROUBLE);
}
