// What --help prints.
#pragma once

#include "cli/command.h"

void help_print_overview(void);
void help_print_command(const struct command *command);

// For g_free: "tenure ps [OPTION...]", and "-o, --output=FILE".
char *help_usage(const struct command *command);
char *help_option_synopsis(const struct command *command, const GOptionEntry *option);
