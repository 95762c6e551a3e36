#include "preload/heap/bucket_map.h"

#include <string.h>

static struct block_map_bucket *move(struct bucket_cache *cache, lock_word *word,
                                     struct block_map_bucket *from, unsigned size_class)
{
    struct block_map_bucket *to = buckets_take(cache, size_class);
    if (!to)
        return NULL;
    ASSERT(from->count <= to->capacity);
    memcpy(to, from, sizeof *from + align_up(from->count, 8));
    to->capacity = bucket_capacities[size_class];
    memcpy(block_map_entries(to), block_map_entries(from),
           from->count * sizeof(struct block_map_entry));
    // The map must never lead to a bucket that has been given back.
    store_release(word, (uintptr_t)to | (load_relaxed(word) & 1));
    atomic_signal_fence(memory_order_seq_cst);
    buckets_give_back(cache, from);
    return to;
}

// The largest class has room for every key, so it never needs to grow.
struct block_map_bucket *bucket_map_grow(struct bucket_cache *cache, lock_word *word,
                                         struct block_map_bucket *full)
{
    return move(cache, word, full, bucket_class_of_capacity[full->capacity] + 1U);
}

struct block_map_bucket *bucket_map_shrink(struct bucket_cache *cache, lock_word *word,
                                           struct block_map_bucket *sparse)
{
    unsigned size_class = 0;
    while (bucket_capacities[size_class] < 2 * sparse->count)
        size_class++;
    struct block_map_bucket *smaller = move(cache, word, sparse, size_class);
    return smaller ? smaller : sparse;
}
