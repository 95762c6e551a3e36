// What the judge knows of a whole process: made once, and shared by all its sites.
#pragma once

#include "ledger/kind.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct supply {
    int64_t used;
    int64_t limit; // Zero if there is none.
    bool exhausted;
    uint32_t reached_at; // The tick, if it has lived on at a limit on memory. Otherwise zero.
};

// Whether a limit on memory leaves no room for another `step`.
bool supply_is_spent(int64_t limit, int64_t used, int64_t step);

// One row of table `sample`.
struct timeline_sample {
    uint32_t tick;
    int64_t observed_at;
    int64_t allocations;
    int64_t cpu_us;               // Zero if unknown.
    int64_t held[RESOURCE_COUNT]; // What the process held, beside which growth has weight or not.
};

enum ending {
    ENDING_NONE,    // Still running, or unknown.
    ENDING_ORDERLY, // Exited or execed, so it may have tidied up first.
    ENDING_KILLED,
};

struct process_facts {
    uint32_t tick;
    int64_t tick_us;
    uint32_t old_after_ticks;
    enum ending ending;
    struct supply supplies[RESOURCE_COUNT];
    bool objects_are_memory; // They have no heap of their own, and are weighed beside all memory.
    uint32_t old_objects_collected_at; // When a collector last swept its old generation, or 0.
    int64_t sites_with_losses;         // At its last scan.
    // By rising tick. They tell a site that levelled off from a process that went idle.
    const struct timeline_sample *samples;
    size_t sample_count;
};

struct timeline;

// Copies what it needs.
struct timeline *timeline_new(const struct process_facts *process);
void timeline_free(struct timeline *timeline);

// Its `samples` are the timeline's own copy.
const struct process_facts *timeline_process(const struct timeline *timeline);

// Ticks can run late on a loaded machine, so durations come from the samples' times.
double timeline_seconds(const struct timeline *timeline, double from_tick, double to_tick);

double timeline_allocations(const struct timeline *timeline, double from_tick, double to_tick);

// When those allocations came on average, from 0 to 1.
double timeline_centre(const struct timeline *timeline, double from_tick, double to_tick);

// How hard the process worked from `tick` to `until`, beside `since` to `tick`: from 0 for idle to
// 1 for about as hard, or unknown. `handles` is how many the site in question holds.
double timeline_activity(const struct timeline *timeline, double since, double tick, double until,
                         double handles);

// The most that the process has held since `tick`.
double timeline_most_held(const struct timeline *timeline, enum resource resource, double tick);
