// What is recorded of a command line. Any argument may be a secret, so only these are kept: the
// program, the names of options, and what names an existing file, a module or a main class.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

// Returns the line with ? for what was left out. `folder` is where process `proc_pid` started,
// or NULL if that is unknown.
char *command_line_without_values(char *const arguments[], pid_t proc_pid, const char *folder);

// The rest is for the runtimes, which know their launchers' options.
struct command_line {
    GString *kept;
    char *const *next;
    const char *root; // Where the process's files are seen from here.
    const char *folder;
};

// Takes the next argument, whose first `bytes` are harmless. The rest is a value.
void command_line_take(struct command_line *line, size_t bytes);
void command_line_take_whole_if(struct command_line *line, bool harmless);

// Where a match of the regular expression ends, or zero.
size_t command_line_match(const char *pattern, const char *text);

// How much of an argument is the name of an option.
size_t command_line_option_bytes(const struct command_line *line, const char *argument);
bool command_line_names_secret(const char *option);

// Whether it has only letters, digits, underscores, dots and those of `also`.
bool command_line_is_name(const char *text, const char *also);
