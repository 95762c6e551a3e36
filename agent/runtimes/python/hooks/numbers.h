// Passes a sample on to whichever line takes a dead float, or from 3.14 a dead int, from the
// interpreter's free list. The caller holds a GIL.
#pragma once

#include "preload/base/base.h"

enum reuse {
    REUSE_NONE,      // The allocation would have reached the allocator anyway.
    REUSE_UNSAMPLED, // It would have revived a block that has had its chance of being sampled.
    REUSE_SAMPLED,
};

// While it is not zero, the allocator must call numbers_reuse and numbers_note_free.
INTERNAL _Atomic unsigned numbers_diverted;

void numbers_watch(void);
void numbers_unwatch(void);

// Before an object is allocated that is to be sampled. It may allocate.
void numbers_expect_sample(size_t bytes);

enum reuse numbers_reuse(size_t bytes);
void numbers_note_free(const void *block, bool was_sampled);
