#include "preload/heap/sampling.h"

PER_THREAD uint64_t sampling_random;
PER_PROCESS _Atomic uint16_t sampling_filter[1 << SAMPLING_FILTER_BITS];

bool sampling_picks(size_t bytes, uint64_t seed)
{
    if (!sampling_random)
        sampling_random = hash_word(hash_word(seed) >> 16) | 1;
    return process.heap_mode == HEAP_SAMPLED &&
           (sampling_random >> SAMPLING_DRAW_SHIFT) * sampling_weight(bytes) < LEDGER_SAMPLE_BYTES;
}
