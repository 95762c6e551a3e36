// HotSpot's counters, which jstat prints, and the limit of the Java heap.
#pragma once

#include "recorder/probes/limits.h"

struct hotspot {
    char *counters; // For sample.hotspot: JSON from the last observation, or NULL.
    struct limit heap;
    bool searched;
    bool has_file;
    int file; // It can still be read when the process has gone.
};

void hotspot_read(struct process *process);
void hotspot_clear(struct hotspot *hotspot);
