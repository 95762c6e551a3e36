// What the allocator hooks call. All of it keeps errno.
#pragma once

#include "preload/heap/block_map.h"

// `frame` is the hook's __builtin_frame_address(0). `block` may be NULL.
void heap_acquired(const uintptr_t *frame, const void *block, size_t bytes);

// Call it before the real release, after which another thread may be given the address.
void heap_released(const void *block);

// A resize is a release and, if it succeeds, an acquisition. If it fails, the block must go back
// as it was.
struct block heap_begin_resize(const void *block);
void heap_end_resize(const uintptr_t *frame, const void *block, struct block before,
                     const void *resized, size_t bytes, bool failed);
