// What --help prints.
#pragma once

#include "cli/command.h"

void help_print_overview(void);
void help_print_command(const struct command *command);

// Such as "-o, --output=FILE".
char *help_option_synopsis(const GOptionEntry *option);
