// `--heap sampled` counts a block with a chance of exactly 1/weight, and then as `weight` blocks,
// so every estimate is unbiased. The other blocks must cost next to nothing.
#pragma once

#include "ledger/ledger.h"
#include "preload/base/process.h"

enum { SAMPLING_FILTER_BITS = 13, SAMPLING_DRAW_SHIFT = 45 };
_Static_assert(UINT64_MAX >> SAMPLING_DRAW_SHIFT == LEDGER_SAMPLE_BYTES - 1, "a draw is a size");

// Zero until it is seeded, and then odd.
INTERNAL PER_THREAD uint64_t sampling_random;

// How many live samples have each hash. Unlike the pointer map, it stays in the processor's cache.
INTERNAL _Atomic uint16_t sampling_filter[1 << SAMPLING_FILTER_BITS];

ALWAYS_INLINE bool sampling_is_on(void)
{
    return process.heap_mode != HEAP_EXACT;
}

ALWAYS_INLINE uint64_t sampling_weight(size_t bytes)
{
    if (bytes >= LEDGER_SAMPLE_BYTES)
        return 1;
    return LEDGER_SAMPLE_BYTES >> log2_up(bytes);
}

// Draws for a block. True for each one that sampling_picks, and at most as many again.
ALWAYS_INLINE bool sampling_may_pick(size_t bytes)
{
    sampling_random *= 0xf1357aea2e62a9c5;
    return sampling_random >> SAMPLING_DRAW_SHIFT >> 1 <= bytes;
}

// Judges the last draw. `seed` differs from thread to thread.
bool sampling_picks(size_t bytes, uint64_t seed);

ALWAYS_INLINE _Atomic uint16_t *sampling_counter(const void *block)
{
    return &sampling_filter[hash_word((uintptr_t)block) >> (64 - SAMPLING_FILTER_BITS)];
}

ALWAYS_INLINE bool sampling_may_have(const void *block)
{
    return load_relaxed(sampling_counter(block)) != 0;
}
