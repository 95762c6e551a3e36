// The live blocks of a process, in order of address, copied from the agent's pointer map. The map
// changes while it is read, so a block may be missing, or freed already.
#pragma once

#include "ledger/block_map_layout.h"
#include "recorder/scan/space.h"

#define NO_BLOCK UINT32_MAX
enum {
    BLOCK_GRAIN_BITS = BLOCK_MAP_ADDRESS_BITS - BLOCK_MAP_GRAIN_BITS,
    BLOCK_HUGE = (1 << (64 - BLOCK_GRAIN_BITS)) - 1,
    BLOCKS_MAX = 1 << 29,
};

enum block_state { BLOCK_UNREACHED, BLOCK_LOST, BLOCK_LOST_INDIRECTLY, BLOCK_REACHED };
enum edge_form { EDGES_NONE, EDGES_ONE, EDGES_LISTED, EDGES_UNREAD };

struct block {
    uint64_t grain : BLOCK_GRAIN_BITS;
    uint64_t bytes : 64 - BLOCK_GRAIN_BITS; // BLOCK_HUGE if the size is kept apart.
    uint32_t label : 27; // Its site or, once it is reached, its group: see graph.h.
    uint32_t state : 2;
    uint32_t edge_form : 2;
    uint32_t newborn : 1;
    uint32_t edges; // The one block that it points to, or where its list starts.
};
_Static_assert(sizeof(struct block) == 16, "half of the memory that a block may cost");

// An index of the 16 MB that one leaf of the pointer map covers.
struct block_leaf {
    uint32_t *bounds; // For each KiB from `first_kib` on, how many blocks start before it.
    uint32_t first_kib;
    uint32_t kibs;
};

struct blocks {
    struct block *all;
    uint32_t count;
    uint32_t capacity;
    GHashTable *huge; // Start to size.
    GPtrArray *index_memory;
    struct block_leaf *branches[1 << BLOCK_MAP_ROOT_BITS];
};

// NULL if there are more than the target's `max_blocks`, or no memory for them.
struct blocks *blocks_read(struct space *space);
void blocks_free(struct blocks *blocks);

// Reads the map again for the blocks that were not reached, and hands over, in order, those that
// are still there. Births are not kept, since few are ever wanted.
typedef void take_block_birth(void *context, const struct block *block, uint32_t birth);
void blocks_read_births(struct blocks *blocks, struct space *space, take_block_birth *take,
                        void *context);

// Zeroed memory that costs nothing until it is used. NULL if there is none.
void *sparse_new(size_t bytes);
void sparse_free(void *memory, size_t bytes);

// How many blocks start before the address.
uint32_t blocks_before(const struct blocks *blocks, uint64_t address);

static inline uint64_t block_start(const struct block *block)
{
    return (uint64_t)block->grain << BLOCK_MAP_GRAIN_BITS;
}

static inline uint64_t block_bytes(const struct blocks *blocks, const struct block *block)
{
    if (block->bytes < BLOCK_HUGE)
        return block->bytes;
    return GPOINTER_TO_SIZE(g_hash_table_lookup(blocks->huge, (void *)block_start(block)));
}

// Programs keep tags above a pointer's address. Below 4 GB, too many numbers would then match.
static inline uint64_t word_as_address(uint64_t word)
{
    uint64_t address = word & ((UINT64_C(1) << BLOCK_MAP_ADDRESS_BITS) - 1);
    return address == word || address >> 32 ? address : 0;
}

// The index's entry for the address, or NULL if no block is near. This touches little memory.
static inline const uint32_t *blocks_near(const struct blocks *blocks, uint64_t address)
{
    const struct block_leaf *leaf = blocks->branches[address >> BLOCK_MAP_BRANCH_SHIFT];
    if (!leaf)
        return NULL;
    leaf += address >> BLOCK_MAP_LEAF_SHIFT & ((1U << BLOCK_MAP_BRANCH_BITS) - 1);
    uint32_t kib = address >> BLOCK_MAP_BUCKET_BITS & ((1U << BLOCK_MAP_LEAF_BITS) - 1);
    if (!leaf->bounds || kib < leaf->first_kib)
        return leaf->bounds;
    return leaf->bounds + MIN(kib - leaf->first_kib, leaf->kibs);
}

// A block close to the last one that starts at or before the address.
static inline uint32_t blocks_guess(const struct blocks *blocks, uint64_t address,
                                    const uint32_t *bounds)
{
    uint32_t offset = address & ((1U << BLOCK_MAP_BUCKET_BITS) - 1);
    return MIN(bounds[0] + ((bounds[1] - bounds[0]) * offset >> BLOCK_MAP_BUCKET_BITS),
               blocks->count - 1);
}

// The block that the address points into or just past, or NO_BLOCK. Its first word always counts,
// since the low bits of a pointer may be a tag.
static inline uint32_t blocks_settle(const struct blocks *blocks, uint64_t address, uint32_t guess)
{
    const struct block *all = blocks->all;
    while (guess + 1 < blocks->count && block_start(&all[guess + 1]) <= address)
        guess++;
    while (guess != NO_BLOCK && block_start(&all[guess]) > address)
        guess--;
    if (guess == NO_BLOCK ||
        address - block_start(&all[guess]) > MAX(block_bytes(blocks, &all[guess]), 7))
        return NO_BLOCK;
    return guess;
}

static inline uint32_t blocks_find(const struct blocks *blocks, uint64_t address)
{
    const uint32_t *bounds = blocks_near(blocks, address);
    return bounds ? blocks_settle(blocks, address, blocks_guess(blocks, address, bounds))
                  : NO_BLOCK;
}
