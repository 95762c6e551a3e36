// Memory for the pointer map's buckets. A slab goes back to the kernel once it is empty.
#pragma once

#include "ledger/block_map_layout.h"
#include "preload/base/lock.h"

enum { BUCKET_CLASS_COUNT = 12, BUCKET_MAX_CAPACITY = 128, BUCKET_CACHE_LIMIT = 48 };

struct free_bucket {
    struct free_bucket *next;
};

struct bucket_list {
    struct free_bucket *first;
    uint32_t count;
    uint32_t batch; // How many the last refill took.
};

// One thread's spare buckets.
struct bucket_cache {
    struct bucket_list lists[BUCKET_CLASS_COUNT];
    lock_word *locked; // The note for its lock on a bucket.
    uint32_t removals; // From buckets. Now and then one earns its region a sheet.
};

INTERNAL const uint8_t bucket_capacities[BUCKET_CLASS_COUNT];
INTERNAL const uint8_t bucket_class_of_capacity[BUCKET_MAX_CAPACITY + 1];

bool buckets_refill(struct bucket_cache *cache, unsigned size_class);
void buckets_flush(struct bucket_list *list);

// After an escape, which may have left a count off by one.
void buckets_recount(struct bucket_cache *cache);

// An empty bucket, or NULL. Up to 32 bytes past its keys' start are readable.
ALWAYS_INLINE struct block_map_bucket *buckets_take(struct bucket_cache *cache, unsigned size_class)
{
    struct bucket_list *list = &cache->lists[size_class];
    if (unlikely(!list->first) && !buckets_refill(cache, size_class))
        return NULL;
    ASSERT(list->count > 0);
    void *memory = list->first;
    list->first = list->first->next;
    list->count--;
    struct block_map_bucket *bucket = memory;
    *bucket = (struct block_map_bucket){.capacity = bucket_capacities[size_class]};
    return bucket;
}

ALWAYS_INLINE void buckets_give_back(struct bucket_cache *cache, struct block_map_bucket *bucket)
{
    struct bucket_list *list = &cache->lists[bucket_class_of_capacity[bucket->capacity]];
    ASSERT(bucket_capacities[list - cache->lists] == bucket->capacity);
    struct free_bucket *spare = (void *)bucket;
    spare->next = list->first;
    list->first = spare;
    if (unlikely(++list->count > BUCKET_CACHE_LIMIT))
        buckets_flush(list);
}
