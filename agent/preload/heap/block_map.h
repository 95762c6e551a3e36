// Remembers each live block's site, birth and size. See ledger/block_map_layout.h.
#pragma once

#include "preload/heap/sheets.h"

INTERNAL struct block_map_root block_map_root;
INTERNAL _Atomic(void *) block_map_wide_roots[1 << BLOCK_MAP_WIDE_BITS]; // The first is unused.

void block_map_publish(void);

// Lists the blocks that start in the address's KiB, as offsets in grains, and returns how many.
size_t block_map_list(struct bucket_cache *cache, uintptr_t address,
                      uint8_t keys[BUCKET_MAX_CAPACITY]);

// Cold paths of the functions below.
struct block_place block_map_add_directories(uintptr_t address);
bool block_map_insert_beside_sheet(struct bucket_cache *cache, struct block_place place,
                                   uintptr_t address, struct block block, struct block *displaced);

ALWAYS_INLINE size_t block_map_root_number(uintptr_t address)
{
    return BLOCK_MAP_INDEX(address, BLOCK_MAP_ADDRESS_BITS, BLOCK_MAP_WIDE_BITS);
}

ALWAYS_INLINE struct block_map_branch *block_map_branch_of(uintptr_t address)
{
    size_t index = address >> BLOCK_MAP_BRANCH_SHIFT;
    if (likely(index < COUNT_OF(block_map_root.branches)))
        return load_acquire(&block_map_root.branches[index]);
    size_t number = block_map_root_number(address);
    struct block_map_root *root =
        number ? load_acquire(&block_map_wide_roots[number]) : &block_map_root;
    return root ? load_acquire(&root->branches[index % COUNT_OF(root->branches)]) : NULL;
}

ALWAYS_INLINE struct block_place block_map_find(uintptr_t address)
{
    struct block_map_branch *branch = block_map_branch_of(address);
    if (unlikely(!branch))
        return (struct block_place){0};
    struct block_map_twig *twig =
        &branch->twigs[BLOCK_MAP_INDEX(address, BLOCK_MAP_LEAF_SHIFT, BLOCK_MAP_BRANCH_BITS)];
    struct block_map_leaf *leaf = load_acquire(&twig->leaf);
    if (unlikely(!leaf))
        return (struct block_place){0};
    return (struct block_place){
        &leaf->buckets[BLOCK_MAP_INDEX(address, BLOCK_MAP_BUCKET_BITS, BLOCK_MAP_LEAF_BITS)],
        (_Atomic uintptr_t *)load_relaxed(&twig->regions) +
            (address >> BLOCK_MAP_REGION_BITS) % BLOCK_MAP_LEAF_REGIONS};
}

// True for each block in the map, and for no address that is further than a KiB from one.
static inline bool block_map_may_have(uintptr_t address)
{
    struct block_place place = block_map_find(address);
    if (!place.word || load_acquire(place.word))
        return place.word != NULL;
    uintptr_t region = load_acquire(place.region);
    return block_map_sheet(region) && load_relaxed(sheet_slot(region, address));
}

ALWAYS_INLINE void block_map_prefetch(struct block_place place, uintptr_t address)
{
    if (unlikely(!place.word))
        return;
    uintptr_t region = load_relaxed(place.region);
    if (block_map_sheet(region))
        __builtin_prefetch(sheet_slot(region, address), 1);
    else
        bucket_map_prefetch(place.word);
}

// Returns the region's number of blocks, or one if that is no longer kept.
ALWAYS_INLINE uintptr_t block_map_count(struct block_place place, int change)
{
    if (!__libc_single_threaded)
        return 1;
    uintptr_t region = load_relaxed(place.region) + ((uintptr_t)change << REGION_COUNT_SHIFT);
    store_relaxed(place.region, region);
    return region >> REGION_COUNT_SHIFT;
}

// Puts in `*displaced` what the map held for the address, which was then freed unseen. Returns
// false if there is no memory. For `is_apart`, see sheet_insert.
ALWAYS_INLINE bool block_map_insert(struct bucket_cache *cache, struct block_place place,
                                    uintptr_t address, struct block block, bool is_apart,
                                    struct block *displaced)
{
    if (unlikely(!place.word) && !(place = block_map_add_directories(address)).word)
        return false;
    uintptr_t region = load_acquire(place.region);
    if (block_map_sheet(region)) {
        if (likely(!(region & (REGION_FILLING | REGION_SPILLED)) &&
                   sheet_insert(region, address, block, is_apart))) {
            block_map_count(place, 1);
            return true;
        }
        struct block stale = {0}; // So that the caller's can stay in registers.
        bool inserted = block_map_insert_beside_sheet(cache, place, address, block, &stale);
        *displaced = stale;
        return inserted;
    }
    if (unlikely(!bucket_map_insert(cache, place.word, address, block, displaced)))
        return false;
    // Another thread may have made a sheet meanwhile, and passed this bucket already.
    if (unlikely(block_map_sheet(load_relaxed(place.region))))
        *place.region |= REGION_SPILLED;
    if (unlikely(block_map_count(place, !displaced->site) >= SHEET_CROWDED_BLOCKS))
        sheets_add(cache, place, address);
    return true;
}

// Leaves the region's count as it was.
ALWAYS_INLINE struct block block_map_take(struct bucket_cache *cache, struct block_place place,
                                          uintptr_t address)
{
    uintptr_t region = load_acquire(place.region);
    if (block_map_sheet(region)) {
        struct block block = sheet_remove(region, address);
        if (likely(block.site))
            return block;
    }
    bucket_map_prefetch(place.word);
    struct block block = bucket_map_remove(cache, place.word, address);
    // Another thread may have moved it meanwhile.
    region = load_acquire(place.region);
    if (unlikely(block_map_sheet(region))) {
        struct block moved = sheet_remove(region, address);
        return block.site ? block : moved;
    }
    if (unlikely(block.site && ++cache->removals % SHEET_EARNING_REMOVALS == 0))
        sheets_add(cache, place, address);
    return block;
}

// Returns what was there.
ALWAYS_INLINE struct block block_map_remove(struct bucket_cache *cache, uintptr_t address)
{
    struct block_place place = block_map_find(address);
    if (unlikely(!place.word))
        return (struct block){0};
    struct block block = block_map_take(cache, place, address);
    if (likely(block.site) && unlikely(block_map_count(place, -1) == 0))
        sheets_review_empty(place.region);
    return block;
}
