// The layout of the agent's pointer map, which a reachability scan reads from outside.
//
// Three levels of directory lead from an address to one word per KiB of address space. The word
// is null or points to a bucket, which lists the blocks that start in that KiB. Bit 0 of the word
// is its lock. The map holds no address of a block, so it keeps nothing reachable.
//
// A region of 128 KiB that is crowded or busy also has a sheet: one slot for each 32 bytes, which
// needs no search and no lock. Most of its blocks are then in the sheet, and the rest in buckets.
//
// A program may ask the kernel for wider addresses than a root covers. Those have roots of their
// own, which no scan reads. The top byte of a pointer is a tag, and no part of its address.
#pragma once

#include "arch/arch.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    BLOCK_MAP_ADDRESS_BITS = ARCH_ADDRESS_BITS,
    BLOCK_MAP_WIDE_BITS = 56 - BLOCK_MAP_ADDRESS_BITS,
    BLOCK_MAP_GRAIN_BITS = 3, // Allocators place blocks at least 8 bytes apart.
    BLOCK_MAP_BUCKET_BITS = 10,
    BLOCK_MAP_LEAF_BITS = 14,
    BLOCK_MAP_BRANCH_BITS = 12,
    BLOCK_MAP_LEAF_SHIFT = BLOCK_MAP_BUCKET_BITS + BLOCK_MAP_LEAF_BITS,
    BLOCK_MAP_BRANCH_SHIFT = BLOCK_MAP_LEAF_SHIFT + BLOCK_MAP_BRANCH_BITS,
    BLOCK_MAP_ROOT_BITS = BLOCK_MAP_ADDRESS_BITS - BLOCK_MAP_BRANCH_SHIFT,
    BLOCK_MAP_SLOT_BITS = 5, // glibc places blocks at least this far apart.
    BLOCK_MAP_HALF_SLOT = 1 << BLOCK_MAP_SLOT_BITS >> 1,
    BLOCK_MAP_REGION_BITS = 17,
    BLOCK_MAP_LEAF_REGIONS = 1 << (BLOCK_MAP_LEAF_SHIFT - BLOCK_MAP_REGION_BITS),
    BLOCK_MAP_SHEET_SLOTS = 1 << (BLOCK_MAP_REGION_BITS - BLOCK_MAP_SLOT_BITS),
    BLOCK_MAP_SHEET_BYTES = BLOCK_MAP_SHEET_SLOTS * sizeof(uint64_t),
    BLOCK_MAP_LOCKED = 1,
    // A block of this size or more reaches the end of its KiB, so a bucket has at most one.
    BLOCK_MAP_LARGE = (1 << BLOCK_MAP_BUCKET_BITS) - 1,
};

struct block_map_leaf {
    _Atomic uintptr_t buckets[1 << BLOCK_MAP_LEAF_BITS];
};

struct block_map_twig {
    _Atomic(void *) leaf;    // Set last.
    _Atomic(void *) regions; // A word for each, with the address of its sheet among other bits.
};

struct block_map_branch {
    struct block_map_twig twigs[1 << BLOCK_MAP_BRANCH_BITS];
};

struct block_map_root {
    _Atomic(void *) branches[1 << BLOCK_MAP_ROOT_BITS];
};

struct block_map_entry {
    uint64_t bytes : 10; // BLOCK_MAP_LARGE if the size is in the bucket's header or the next slot.
    uint64_t site : 21;
    uint64_t in_upper_half : 1; // Of its slot, in a sheet.
    uint64_t birth : 32;
};

// A large block covers the next slot too. That has no site, and the block's size for a birth.
union block_map_slot {
    uint64_t word; // Zero if vacant.
    struct block_map_entry entry;
};

// Zero if the region has none.
static inline uintptr_t block_map_sheet(uintptr_t region)
{
    return region & ((1UL << BLOCK_MAP_ADDRESS_BITS) - BLOCK_MAP_SHEET_BYTES);
}

// The keys, each a block's offset in grains, are padded to a multiple of 8. The entries follow.
struct block_map_bucket {
    uint8_t count;
    uint8_t capacity;
    uint16_t large_bytes_high;
    uint32_t large_bytes_low;
    uint8_t keys[];
};

static inline struct block_map_entry *block_map_entries(const struct block_map_bucket *bucket)
{
    return (struct block_map_entry *)(bucket->keys + ((bucket->capacity + 7U) & ~7U));
}

static inline uint64_t block_map_bytes(const struct block_map_bucket *bucket,
                                       struct block_map_entry entry)
{
    if (entry.bytes < BLOCK_MAP_LARGE)
        return entry.bytes;
    return (uint64_t)bucket->large_bytes_high << 32 | bucket->large_bytes_low;
}
