// Follows mmap, munmap and mremap, by whichever function they were made. Each takes the call's
// result, and ignores a failure. All of it keeps errno.
#pragma once

#include "preload/handles/mappings.h"

void mapping_calls_mapped(struct call call, void *start, size_t bytes, int flags, int descriptor);

// `clock` is mappings_clock() before the call.
void mapping_calls_unmapped(struct call call, bool succeeded, void *start, size_t bytes,
                            uint64_t clock);

struct remapping {
    void *start;
    bool is_ignored;
    uint64_t clock;
    struct label_text label;
};

// These bracket the call. Like realloc, it releases and acquires.
void mapping_calls_begin_remap(struct call call, void *start, struct remapping *before);
void mapping_calls_end_remap(struct call call, const struct remapping *before, size_t old_bytes,
                             void *start, size_t bytes, int flags);
