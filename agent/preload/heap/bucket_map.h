// The buckets of the pointer map. `word` is always the directory's word for the address.
#pragma once

#include "preload/base/lock.h"
#include "preload/thread/buckets.h"

struct block {
    uint64_t bytes;
    uint32_t site; // Zero for no block.
    uint32_t birth;
};

// Cold paths of the functions below.
struct block_map_bucket *bucket_map_grow(struct bucket_cache *cache, lock_word *word,
                                         struct block_map_bucket *full);
struct block_map_bucket *bucket_map_shrink(struct bucket_cache *cache, lock_word *word,
                                           struct block_map_bucket *sparse);

#define BLOCK_MAP_INDEX(address, shift, bits) (((address) >> (shift)) & ((1U << (bits)) - 1))

// Starts fetching the address's bucket, whose entries lie up to two cache lines past its keys.
ALWAYS_INLINE void bucket_map_prefetch(const lock_word *word)
{
    const char *bucket = (const char *)load_relaxed(word);
    // Fetching from no page at all would cost a walk of the page tables each time.
    for (int line = 0; bucket && line < 3; line++)
        __builtin_prefetch(bucket + 64 * line, 1);
}

ALWAYS_INLINE uint8_t bucket_map_key(uintptr_t address)
{
    return BLOCK_MAP_INDEX(address, BLOCK_MAP_GRAIN_BITS,
                           BLOCK_MAP_BUCKET_BITS - BLOCK_MAP_GRAIN_BITS);
}

// The key's position, or at least `count` if it is absent.
ALWAYS_INLINE unsigned bucket_map_search(const struct block_map_bucket *bucket, uint8_t key)
{
    for (unsigned at = 0;; at += 32) {
        unsigned first = arch_find_key(bucket->keys + at, key);
        if (likely(bucket->count <= at + 32) || first < 32)
            return at + first;
    }
}

ALWAYS_INLINE struct block bucket_map_read(const struct block_map_bucket *bucket, unsigned at)
{
    struct block_map_entry entry = block_map_entries(bucket)[at];
    return (struct block){block_map_bytes(bucket, entry), entry.site, entry.birth};
}

// Puts in `*displaced` what the bucket held for the address. False if there is no memory.
ALWAYS_INLINE bool bucket_map_insert(struct bucket_cache *cache, lock_word *word, uintptr_t address,
                                     struct block block, struct block *displaced)
{
    uintptr_t value = 0;
    if (!lock_take_value(word, &value, &cache->locked))
        return false;

    struct block_map_bucket *bucket = (void *)value;
    uint8_t key = bucket_map_key(address);
    unsigned at = 0;
    if (!bucket) {
        // Small blocks tend to have many neighbours.
        bucket = buckets_take(cache, 2 * (block.bytes < 128) + (block.bytes < 512));
    } else if (unlikely((at = bucket_map_search(bucket, key)) < bucket->count)) {
        *displaced = bucket_map_read(bucket, at);
    } else if (unlikely((at = bucket->count) == bucket->capacity)) {
        bucket = bucket_map_grow(cache, word, bucket);
    }
    if (unlikely(!bucket)) {
        lock_drop_value(word, value, &cache->locked);
        return false;
    }
    uint64_t small_bytes = block.bytes;
    if (block.bytes >= BLOCK_MAP_LARGE) {
        small_bytes = BLOCK_MAP_LARGE;
        bucket->large_bytes_high = (uint16_t)(block.bytes >> 32);
        bucket->large_bytes_low = (uint32_t)block.bytes;
    }
    ASSERT(at < bucket->capacity && block.site != 0);
    bucket->keys[at] = key;
    block_map_entries(bucket)[at] =
        (struct block_map_entry){small_bytes, block.site, .birth = block.birth};
    atomic_signal_fence(memory_order_seq_cst);
    bucket->count += at == bucket->count;
    lock_drop_value(word, (uintptr_t)bucket, &cache->locked);
    return true;
}

// Returns what was there.
ALWAYS_INLINE struct block bucket_map_remove(struct bucket_cache *cache, lock_word *word,
                                             uintptr_t address)
{
    struct block block = {0};
    uintptr_t value = 0;
    if (!load_acquire(word) || !lock_take_value(word, &value, &cache->locked))
        return block;
    struct block_map_bucket *bucket = (void *)value;
    unsigned at = 0;
    if (likely(bucket &&
               (at = bucket_map_search(bucket, bucket_map_key(address))) < bucket->count)) {
        block = bucket_map_read(bucket, at);
        unsigned last = --bucket->count;
        bucket->keys[at] = bucket->keys[last];
        block_map_entries(bucket)[at] = block_map_entries(bucket)[last];
        if (last == 0) {
            lock_drop_value(word, 0, &cache->locked);
            buckets_give_back(cache, bucket);
            return block;
        }
        if (unlikely(last * 12 <= bucket->capacity))
            bucket = bucket_map_shrink(cache, word, bucket);
    }
    lock_drop_value(word, (uintptr_t)bucket, &cache->locked);
    return block;
}
