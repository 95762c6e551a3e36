// A process's memory, divided by what it is for.
#pragma once

#include "recorder/scan/space.h"

struct area {
    uint64_t start;
    uint64_t end;
    enum area_kind kind;
    bool shared;
    bool executable;
    uint64_t control_block; // AREA_STACK: glibc's struct pthread, near the top.
    bool thread_ended;      // The stack awaits a join, or reuse.
};

// Of struct area, in order: all that the process may have written to. Empty if it cannot be read.
GArray *areas_read(struct space *space);

// NULL if none holds the address.
const struct area *areas_find(const GArray *areas, uint64_t address);
