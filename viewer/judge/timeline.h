// What the judge knows of a whole process: made once, and shared by all its sites.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// One row of table `sample`.
struct timeline_sample {
    uint32_t tick;
    int64_t observed_at;
    int64_t allocations;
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
    int64_t memory_exhausted;          // What it was using if it was killed for that, otherwise 0.
    int64_t descriptors_exhausted;     // Its limit if it is at that limit, otherwise 0.
    int64_t java_heap_exhausted;       // What its objects held if they filled it, otherwise 0.
    uint32_t old_objects_collected_at; // When a JVM last collected its old generation, or 0.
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

// Whether the process all but stopped allocating after `tick`, compared with `since` to `tick`.
bool timeline_idle_after(const struct timeline *timeline, double since, double tick);
