// What the scanner keeps for each process. Only this folder looks inside.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct scan_state {
    struct finished_scan *last; // Or NULL.
    struct scan_job *job;       // The one under way, or NULL.
    GQueue waiting;
    int64_t due_us;              // Zero until the first has been tried.
    int64_t most_unreached;      // Blocks, at any scan.
    bool is_follow_up;           // The next automatic one was brought forward.
    bool exit_excused;           // If its run is brief.
    bool exit_explained;         // A warning says why there was none.
    GHashTable *mapping_weights; // For residency.c, by struct site. Or NULL.
};
