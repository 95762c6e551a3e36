// What the allocator hooks call. All of it keeps errno.
#pragma once

#include "preload/heap/block_map.h"
#include "preload/heap/sampling.h"

// Each mode has its own pair, so that neither pays for the other.
void heap_count_acquired(const uintptr_t *frame, const void *block, size_t bytes, bool is_apart);
void heap_count_released(const void *block);
void heap_sample_acquired(const uintptr_t *frame, const void *block, size_t bytes);
void heap_sample_released(const void *block);

// `frame` is the hook's FRAME. `block` may be NULL. libc's blocks lie far enough apart to be
// counted without an atomic instruction.
ALWAYS_INLINE void heap_acquired_from(const uintptr_t *frame, const void *block, size_t bytes,
                                      bool is_libcs)
{
    if (likely(!sampling_is_on()))
        heap_count_acquired(frame, block, bytes, is_libcs);
    else if (unlikely(sampling_may_pick(bytes)))
        heap_sample_acquired(frame, block, bytes);
}

ALWAYS_INLINE void heap_acquired(const uintptr_t *frame, const void *block, size_t bytes)
{
    heap_acquired_from(frame, block, bytes, false);
}

// Call it before the real release, after which another thread may be given the address.
ALWAYS_INLINE void heap_released(const void *block)
{
    if (unlikely(sampling_is_on())) {
        if (unlikely(sampling_may_have(block)))
            heap_sample_released(block);
    } else if (block) {
        heap_count_released(block);
    }
}

// For an allocator that releases all the blocks in a range at once.
void heap_released_range(const void *start, size_t bytes);

// A resize is a release and, if it succeeds, an acquisition. If it fails, the block must go back
// as it was.
struct block heap_begin_resize(const void *block);
void heap_end_resize(const uintptr_t *frame, const void *block, struct block before,
                     const void *resized, size_t bytes, bool failed);
