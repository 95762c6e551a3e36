// What the allocator hooks call. All of it keeps errno.
#pragma once

#include "preload/heap/block_map.h"
#include "preload/heap/sampling.h"

void heap_count_acquired(const uintptr_t *frame, const void *block, size_t bytes);
void heap_count_released(const void *block);

// `frame` is the hook's FRAME. `block` may be NULL.
ALWAYS_INLINE void heap_acquired(const uintptr_t *frame, const void *block, size_t bytes)
{
    if (!sampling_is_on() || sampling_may_pick(bytes))
        heap_count_acquired(frame, block, bytes);
}

ALWAYS_INLINE bool heap_may_know(const void *block)
{
    return sampling_is_on() ? load_relaxed(sampling_counter(block)) != 0 : block != NULL;
}

// Call it before the real release, after which another thread may be given the address.
ALWAYS_INLINE void heap_released(const void *block)
{
    if (heap_may_know(block))
        heap_count_released(block);
}

// For an allocator that releases all the blocks in a range at once.
void heap_released_range(const void *start, size_t bytes);

// A resize is a release and, if it succeeds, an acquisition. If it fails, the block must go back
// as it was.
struct block heap_begin_resize(const void *block);
void heap_end_resize(const uintptr_t *frame, const void *block, struct block before,
                     const void *resized, size_t bytes, bool failed);
