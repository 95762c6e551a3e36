// What is recorded of a command line. Any argument may be a secret, so only these are kept: the
// program, the names of options, and what names an existing file, a module or a main class.
#pragma once

#include <sys/types.h>

// Returns the line with ? for what was left out. `folder` is where process `proc_pid` started,
// or NULL if that is unknown.
char *command_line_without_values(char *const arguments[], pid_t proc_pid, const char *folder);
