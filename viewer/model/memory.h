// Where a process's resident memory went.
#pragma once

#include "model/process.h"

enum memory_part {
    MEMORY_HEAP,      // Live blocks, by the bytes requested.
    MEMORY_ALLOCATOR, // The rest: what the allocator keeps, its overhead, and static data.
    MEMORY_MAPPINGS,
    MEMORY_STACKS,
    MEMORY_FILES,
    MEMORY_TENURE,
    MEMORY_PART_COUNT
};

const char *memory_part_name(enum memory_part part);

// The parts add up to the sample's rss. False if that is unknown.
bool memory_split(const struct sample *sample, int64_t parts[MEMORY_PART_COUNT]);

// False for a part that the recorder did not measure. The allocator's then takes it in, and so is
// not measured either.
bool memory_part_measured(const struct sample *sample, enum memory_part part);

// The last sample that knows its rss, or NULL. This and the next need the samples.
const struct sample *memory_last_sample(const struct process *process);

// For g_free: a sentence on why resident memory grew, if the live heap does not account for it.
// Otherwise NULL.
char *memory_explain(const struct process *process);
