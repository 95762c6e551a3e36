#include "cli/help.h"

static int run_help(char **arguments, GError **error)
{
    if (!*arguments) {
        help_print_overview();
        return 0;
    }
    const struct command *command = command_named(*arguments, error);
    if (!command)
        return EXIT_TROUBLE;
    help_print_command(command);
    return 0;
}

COMMAND(help, .order = 1000, .arguments = "[COMMAND]", .summary = "Explain a command",
        .run = run_help);
