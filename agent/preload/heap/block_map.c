#include "preload/heap/block_map.h"

#include "preload/base/memory.h"
#include "preload/base/pages.h"

_Static_assert(LEDGER_MAX_SITES <= 1 << 21, "an entry has room for a site");

PER_PROCESS struct block_map_root block_map_root;
PER_PROCESS _Atomic(void *) block_map_wide_roots[1 << BLOCK_MAP_WIDE_BITS];

void block_map_publish(void)
{
    ledger->block_map = (uintptr_t)&block_map_root;
}

static struct block_map_root *add_root(uintptr_t address)
{
    size_t number = block_map_root_number(address);
    if (number == 0)
        return &block_map_root;
    if (ledger)
        ledger->has_wide_blocks = true;
    return memory_install(&block_map_wide_roots[number], sizeof block_map_root, false);
}

struct block_place block_map_add_directories(uintptr_t address)
{
    struct block_map_root *root = add_root(address);
    size_t index = BLOCK_MAP_INDEX(address, BLOCK_MAP_BRANCH_SHIFT, BLOCK_MAP_ROOT_BITS);
    struct block_map_branch *branch =
        root ? memory_install(&root->branches[index], sizeof *branch, false) : NULL;
    if (!branch)
        return (struct block_place){0};
    struct block_map_twig *twig =
        &branch->twigs[BLOCK_MAP_INDEX(address, BLOCK_MAP_LEAF_SHIFT, BLOCK_MAP_BRANCH_BITS)];
    if (memory_install(&twig->regions, BLOCK_MAP_LEAF_REGIONS * sizeof(uintptr_t), false))
        memory_install(&twig->leaf, sizeof(struct block_map_leaf), false);
    return block_map_find(address);
}

bool block_map_insert_beside_sheet(struct bucket_cache *cache, struct block_place place,
                                   uintptr_t address, struct block block, struct block *displaced)
{
    uintptr_t region = load_acquire(place.region);
    uintptr_t flags = region & (REGION_FILLING | REGION_SPILLED);
    // Where blocks lie closer than slots do, their bucket takes them all, at the cost of one lock.
    bool joins_bucket = flags == REGION_SPILLED && load_acquire(place.word);
    *displaced =
        joins_bucket ? sheet_remove(region, address) : block_map_take(cache, place, address);
    bool inserted = !joins_bucket && sheet_insert(region, address, block, false);
    if (!inserted && !(region & REGION_SPILLED))
        *place.region |= REGION_SPILLED;
    inserted = inserted || bucket_map_insert(cache, place.word, address, block, displaced);
    block_map_count(place, inserted - (displaced->site != 0));
    return inserted;
}

size_t block_map_list(struct bucket_cache *cache, uintptr_t address,
                      uint8_t keys[BUCKET_MAX_CAPACITY])
{
    struct block_place place = block_map_find(address);
    if (!place.word)
        return 0;
    size_t count = 0;
    uintptr_t value = 0;
    if (load_acquire(place.word) && lock_take_value(place.word, &value, &cache->locked)) {
        for (const struct block_map_bucket *bucket = (const void *)value;
             bucket && count < bucket->count; count++)
            keys[count] = bucket->keys[count];
        lock_drop_value(place.word, value, &cache->locked);
    }
    uintptr_t region = load_acquire(place.region);
    uintptr_t start = address >> BLOCK_MAP_BUCKET_BITS << BLOCK_MAP_BUCKET_BITS;
    for (uintptr_t at = start; block_map_sheet(region) && count < BUCKET_MAX_CAPACITY &&
                               (at - start) >> BLOCK_MAP_BUCKET_BITS == 0;
         at += 1 << BLOCK_MAP_SLOT_BITS) {
        union block_map_slot slot = {load_relaxed(sheet_slot(region, at))};
        if (slot.entry.site)
            keys[count++] =
                bucket_map_key(at + (uintptr_t)slot.entry.in_upper_half * BLOCK_MAP_HALF_SLOT);
    }
    return count;
}
