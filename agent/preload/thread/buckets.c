#include "preload/thread/buckets.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/thread/thread.h"

#include <sys/queue.h>

enum {
    SLAB_BYTES = MEMORY_MAX_ALIGNMENT,
    SLAB_SLACK_BYTES = 32, // A search reads whole vectors of keys.
    SHARD_COUNT = 8,
    BATCH = BUCKET_CACHE_LIMIT / 3,
    // Handing a slab back and faulting it in again costs more than a small heap is worth.
    MAX_EMPTY_SLABS = 64,
};

const uint8_t bucket_capacities[BUCKET_CLASS_COUNT] = {2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128};
const uint8_t bucket_class_of_capacity[BUCKET_MAX_CAPACITY + 1] = {
    [2] = 0,  [4] = 1,  [6] = 2,  [8] = 3,  [12] = 4,  [16] = 5,
    [24] = 6, [32] = 7, [48] = 8, [64] = 9, [96] = 10, [128] = 11,
};

struct shard {
    _Alignas(64) lock_word lock;
    LIST_HEAD(, slab) with_room;
};

struct slab {
    LIST_ENTRY(slab) link;
    struct shard *shard;
    struct free_bucket *free;
    uint32_t bucket_bytes;
    uint32_t untouched; // The offset from which no bucket has been handed out yet.
    uint32_t taken;
};

static PER_PROCESS struct shard shards[SHARD_COUNT][BUCKET_CLASS_COUNT];
static PER_PROCESS _Atomic uint32_t empty_slabs;

static bool has_room(const struct slab *slab)
{
    return slab->free || slab->untouched + slab->bucket_bytes <= SLAB_BYTES - SLAB_SLACK_BYTES;
}

static struct slab *add_slab(struct shard *shard, unsigned capacity)
{
    struct slab *slab = memory_take(SLAB_BYTES);
    if (!slab)
        return NULL;
    slab->shard = shard;
    slab->bucket_bytes = sizeof(struct block_map_bucket) + align_up(capacity, 8) +
                         capacity * sizeof(struct block_map_entry);
    slab->untouched = align_up(sizeof *slab, 64);
    LIST_INSERT_HEAD(&shard->with_room, slab, link);
    empty_slabs++;
    return slab;
}

bool buckets_refill(struct bucket_cache *cache, unsigned size_class)
{
    struct bucket_list *list = &cache->lists[size_class];
    struct shard *shard = &shards[thread_current->number % SHARD_COUNT][size_class];
    if (!lock_take(&shard->lock))
        return false;
    lock_begin_fragile();
    struct slab *slab = LIST_FIRST(&shard->with_room);
    if (slab || (slab = add_slab(shard, bucket_capacities[size_class]))) {
        if (slab->taken == 0)
            empty_slabs--;
        // An idle thread should not sit on a whole batch.
        list->batch += list->batch < BATCH;
        for (; list->count < list->batch && has_room(slab); list->count++, slab->taken++) {
            struct free_bucket *bucket = slab->free;
            if (bucket) {
                slab->free = bucket->next;
            } else {
                bucket = (void *)((char *)slab + slab->untouched);
                slab->untouched += slab->bucket_bytes;
            }
            bucket->next = list->first;
            list->first = bucket;
        }
        if (!has_room(slab))
            LIST_REMOVE(slab, link);
    }
    lock_end_fragile();
    lock_drop(&shard->lock);
    return list->first != NULL;
}

static void return_to_slab(struct free_bucket *bucket)
{
    struct slab *slab = (void *)((uintptr_t)bucket & ~(uintptr_t)(SLAB_BYTES - 1));
    struct shard *shard = slab->shard;
    if (!lock_take(&shard->lock))
        return;
    lock_begin_fragile();
    if (!has_room(slab))
        LIST_INSERT_HEAD(&shard->with_room, slab, link);
    ASSERT(slab->taken > 0 && ((char *)bucket - (char *)slab) < slab->untouched);
    bucket->next = slab->free;
    slab->free = bucket;
    bool surplus = --slab->taken == 0 && ++empty_slabs > MAX_EMPTY_SLABS;
    if (surplus) {
        LIST_REMOVE(slab, link);
        empty_slabs--;
    }
    lock_end_fragile();
    lock_drop(&shard->lock);
    if (surplus)
        memory_give_back(slab, SLAB_BYTES);
}

void buckets_flush(struct bucket_list *list)
{
    for (; list->count > BUCKET_CACHE_LIMIT - BATCH; list->count--) {
        struct free_bucket *bucket = list->first;
        list->first = bucket->next;
        return_to_slab(bucket);
    }
}

void buckets_recount(struct bucket_cache *cache)
{
    for (struct bucket_list *list = cache->lists; list < cache->lists + BUCKET_CLASS_COUNT;
         list++) {
        list->count = 0;
        for (const struct free_bucket *bucket = list->first; bucket; bucket = bucket->next)
            list->count++;
    }
}
