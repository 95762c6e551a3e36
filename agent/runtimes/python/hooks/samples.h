// Counts sampled blocks of pymalloc, each for all that it stands for. The caller holds a GIL.
#pragma once

#include "preload/base/base.h"

// A block's chance is its size over the interval.
enum { SAMPLES_INTERVAL_BYTES = 64 << 10, SAMPLES_FILTER_BITS = 18 };

// At least how many live samples have each hash. Neighbours share a cache line.
INTERNAL _Atomic uint8_t samples_filter[1 << SAMPLES_FILTER_BITS];

ALWAYS_INLINE _Atomic uint8_t *samples_counter(const void *block)
{
    return &samples_filter[(uintptr_t)block / 16 % COUNT_OF(samples_filter)];
}

ALWAYS_INLINE bool samples_may_have(const void *block)
{
    return load_relaxed(samples_counter(block)) != 0;
}

void samples_add(const uintptr_t *frame, const void *block, size_t bytes, bool may_be_object);

bool samples_has(const void *block);

// Whether it was one.
bool samples_remove(const void *block);
