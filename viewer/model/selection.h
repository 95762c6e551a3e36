// Filters and suppressions: the options that every command shares.
#pragma once

#include "ledger/kind.h"

#include <glib.h>
#include <stdint.h>

// Zeroed, it selects everything.
struct selection {
    uint32_t kinds;       // Bit N selects kind N; zero selects all.
    GPtrArray *processes; // Pids, program names, host names or KEY=VALUE labels; any may match.
    double older_than_s;  // Count only the handles that are at least this old.
    struct moment {
        enum { MOMENT_LATEST, MOMENT_AFTER_START, MOMENT_BEFORE_END, MOMENT_CLOCK } from;
        int64_t us;
    } moment;
    GPtrArray *suppressions; // Of struct suppression.
    GPtrArray *apps; // Patterns for the code that is the user's own. NULL to go by where it lies.
};

// One `leak:PATTERN` line, or one of Valgrind's rules.
struct suppression {
    char *pattern; // Or the rule's name.
    char *title;   // "leak:PATTERN", or the rule's name.
    GArray *steps; // Of a rule, like the next: see suppression.h. NULL for a line.
    unsigned losses;
};

// Tables for a command's `more_options`, each of which takes in the next.
const GOptionEntry *selection_options(void);         // --at
const GOptionEntry *selection_site_options(void);    // --kind, --older-than
const GOptionEntry *selection_process_options(void); // --process, --suppressions, --app

// What those options chose, for model_open. A command may change it.
extern struct selection selection_given;

// "90s" after the recording's start, "-5m" before its end, or a local or ISO 8601 time.
bool moment_parse(const char *text, struct moment *moment, GError **error);

bool selection_add_suppressions(struct selection *selection, const char *path, GError **error);

struct process;
bool selection_takes_process(const struct selection *selection, const struct process *process);
