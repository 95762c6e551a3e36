// What the scanner keeps for each process. The store reads the results from it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Resident bytes that are not heap. Negative numbers are unknown.
struct residency {
    int64_t stacks;
    int64_t mappings;
    int64_t tenure;
};

struct mapping_weight {
    int64_t mapped;
    int64_t resident;
    bool unsaved;
};

struct scan_state {
    struct finished_scan *last; // Or NULL.
    struct scan_job *job;       // The one under way, or NULL.
    struct walk_state *walk;    // Or NULL.
    GQueue waiting;
    int64_t due_us;         // Zero until the first has been tried.
    int64_t most_unreached; // Blocks, at any scan.
    bool is_follow_up;      // The next automatic one was brought forward.
    bool exit_excused;      // If its run is brief.
    bool exit_explained;    // A warning says why there was none.

    // For residency.c: the parts, when they were last told apart, and what that cost.
    struct residency parts;
    int64_t divided_us;
    int64_t divided_bytes;
    int64_t division_cost_ns;
    GHashTable *mapping_weights; // By struct site. Or NULL.
};
