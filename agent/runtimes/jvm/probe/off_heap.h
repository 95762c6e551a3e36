// A JVM's memory beside its objects: the limits on it, and which parts are resident.
#pragma once

#include "recorder/probes/survey.h"
#include "recorder/process/process.h"

#include <jansson.h>

// Starts zeroed.
struct off_heap {
    struct survey survey;
    int64_t heap_resident;
    int64_t code_resident;
    int64_t whole_resident; // When those were weighed,
    uint32_t tick;          // which was then.
};

// `columns` has HotSpot's counters. The second adds to them.
void off_heap_set_limits(struct process *process, const json_t *columns);
void off_heap_weigh(struct process *process, struct off_heap *state, json_t *columns);
