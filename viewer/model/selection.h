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
};

// One `leak:pattern` line.
struct suppression {
    char *pattern;
    GPatternSpec *matcher;
};

enum selection_options {
    SELECT_PROCESSES = 1, // --process
    SELECT_SITES = 2,     // --kind, --older-than, --suppressions
    SELECT_MOMENT = 4,    // --at
    SELECT_ALL = 7,
};

// Options that fill `selection`, for g_option_context_add_group.
GOptionGroup *selection_option_group(struct selection *selection, enum selection_options options);

// "90s" after the recording's start, "-5m" before its end, or a local or ISO 8601 time.
bool moment_parse(const char *text, struct moment *moment, GError **error);

bool selection_add_suppressions(struct selection *selection, const char *path, GError **error);

void selection_clear(struct selection *selection);
typedef struct selection Selection; // For g_auto.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)
