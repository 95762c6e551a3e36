// HotSpot's counters, which jstat prints, and the limit of the Java heap.
#pragma once

#include "recorder/probes/runtime.h"

bool hotspot_runs_in(const struct process *process);
void hotspot_observe(struct process *process, struct runtime_readings *state);
void hotspot_free(void *own);
