// The sheets of the pointer map: see ledger/block_map_layout.h.
//
// A slot that is in use belongs to whoever holds its block, so clearing it takes no lock. For the
// same reason no thread can tell that another is done with a sheet: sheets are made freely, and
// given back, only while the process has one thread. After that, only a few busy regions gain one.
#pragma once

#include "preload/heap/bucket_map.h"

// Besides the sheet's address, a region's word has these bits, and in its top ones the number of
// the region's blocks, which is kept only while there is one thread.
enum {
    REGION_FILLING = 1, // Blocks are still being moved into the sheet.
    REGION_SPILLED = 2, // Some of its blocks may be in buckets.
    REGION_COUNT_SHIFT = 48,
};
_Static_assert((int)BLOCK_MAP_ADDRESS_BITS <= (int)REGION_COUNT_SHIFT, "a region's word");

enum {
    // From here on a sheet takes at most 23 bytes for a block, where buckets would take about 13.
    SHEET_CROWDED_BLOCKS = (1 << BLOCK_MAP_REGION_BITS) / 92,
    SHEET_EARNING_REMOVALS = 1 << 15,
};

// Where the map keeps an address. Both are NULL if no block was ever near it.
struct block_place {
    lock_word *word;
    _Atomic uintptr_t *region;
};

// Cold paths of block_map.h.
void sheets_add(struct bucket_cache *cache, struct block_place place, uintptr_t address);
void sheets_review_empty(_Atomic uintptr_t *region);

ALWAYS_INLINE _Atomic uint64_t *sheet_slot(uintptr_t region, uintptr_t address)
{
    return (_Atomic uint64_t *)block_map_sheet(region) +
           (address >> BLOCK_MAP_SLOT_BITS) % BLOCK_MAP_SHEET_SLOTS;
}

ALWAYS_INLINE bool sheet_fill(_Atomic uint64_t *slot, struct block_map_entry entry, bool is_apart)
{
    union block_map_slot filled = {.entry = entry};
    if (unlikely(load_relaxed(slot)))
        return false;
    if (!is_apart && !__libc_single_threaded)
        return atomic_compare_exchange_strong(slot, &(uint64_t){0}, filled.word);
    store_release(slot, filled.word);
    return true;
}

ALWAYS_INLINE bool sheet_insert_small(uintptr_t region, uintptr_t address, struct block block,
                                      bool is_apart)
{
    struct block_map_entry entry = {block.bytes, block.site, address / BLOCK_MAP_HALF_SLOT % 2,
                                    block.birth};
    return likely(address % BLOCK_MAP_HALF_SLOT == 0) &&
           sheet_fill(sheet_slot(region, address), entry, is_apart);
}

// False if a slot is another block's, or cannot tell the address or the size. `is_apart` promises
// that no other block starts within a slot's length, so that no thread competes for the slot.
ALWAYS_INLINE bool sheet_insert(uintptr_t region, uintptr_t address, struct block block,
                                bool is_apart)
{
    if (likely(block.bytes < BLOCK_MAP_LARGE))
        return sheet_insert_small(region, address, block, is_apart);
    _Atomic uint64_t *next = sheet_slot(region, address + (1 << BLOCK_MAP_SLOT_BITS));
    if (block.bytes > UINT32_MAX || next == sheet_slot(region, 0) ||
        !sheet_fill(next, (struct block_map_entry){.birth = block.bytes}, is_apart))
        return false;
    block.bytes = BLOCK_MAP_LARGE;
    if (sheet_insert_small(region, address, block, is_apart))
        return true;
    store_relaxed(next, 0);
    return false;
}

// Returns what was there.
ALWAYS_INLINE struct block sheet_remove(uintptr_t region, uintptr_t address)
{
    _Atomic uint64_t *slot = sheet_slot(region, address);
    union block_map_slot found = {load_acquire(slot)};
    struct block block = {found.entry.bytes, found.entry.site, found.entry.birth};
    if (unlikely(!block.site || (uintptr_t)found.entry.in_upper_half * BLOCK_MAP_HALF_SLOT !=
                                    address % (1 << BLOCK_MAP_SLOT_BITS)))
        return (struct block){0};
    store_relaxed(slot, 0);
    if (unlikely(block.bytes == BLOCK_MAP_LARGE)) {
        block.bytes = ((union block_map_slot){load_relaxed(slot + 1)}).entry.birth;
        store_relaxed(slot + 1, 0);
    }
    return block;
}
