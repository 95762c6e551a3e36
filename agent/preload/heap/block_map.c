#include "preload/heap/block_map.h"

#include "preload/base/memory.h"
#include "preload/base/pages.h"

#include <string.h>

PER_PROCESS struct block_map_root block_map_root;

void block_map_publish(void)
{
    ledger->block_map = (uintptr_t)&block_map_root;
}

lock_word *block_map_add_directories(uintptr_t address)
{
    if (address >> BLOCK_MAP_ADDRESS_BITS)
        return NULL;
    struct block_map_branch *branch = memory_install(
        &block_map_root.branches[address >> BLOCK_MAP_BRANCH_SHIFT], sizeof *branch, false);
    if (branch)
        memory_install(
            &branch->leaves[BLOCK_MAP_INDEX(address, BLOCK_MAP_LEAF_SHIFT, BLOCK_MAP_BRANCH_BITS)],
            sizeof(struct block_map_leaf), false);
    return block_map_word(address);
}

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

// A bucket of the largest class holds every key, so it is never full of others.
struct block_map_bucket *block_map_grow(struct bucket_cache *cache, lock_word *word,
                                        struct block_map_bucket *full)
{
    return move(cache, word, full, bucket_class_of_capacity[full->capacity] + 1U);
}

struct block_map_bucket *block_map_shrink(struct bucket_cache *cache, lock_word *word,
                                          struct block_map_bucket *sparse)
{
    unsigned size_class = 0;
    while (bucket_capacities[size_class] < 2 * sparse->count)
        size_class++;
    struct block_map_bucket *smaller = move(cache, word, sparse, size_class);
    return smaller ? smaller : sparse;
}

size_t block_map_list(struct bucket_cache *cache, uintptr_t address,
                      uint8_t keys[BUCKET_MAX_CAPACITY])
{
    lock_word *word = block_map_word(address);
    uintptr_t value = 0;
    if (!word || !load_relaxed(word) || !lock_take_value(word, &value, &cache->locked))
        return 0;
    const struct block_map_bucket *bucket = (const void *)value;
    size_t count = bucket ? bucket->count : 0;
    if (count)
        memcpy(keys, bucket->keys, count);
    lock_drop_value(word, value, &cache->locked);
    return count;
}
