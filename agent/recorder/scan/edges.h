// Finding the pointers in blocks, for graph.c.
#pragma once

#include "recorder/scan/graph.h"

// Marks the end of a block's list.
#define LAST_EDGE (UINT32_C(1) << 31)

// A word that lies near some block.
struct pointer {
    uint64_t address;
    const uint32_t *bounds; // From blocks_near.
    uint32_t from;
    bool may_be_link; // It is where glibc leaves the links of a chunk that was in a bin.
};

enum { PIPELINE_STAGE = 16, PIPELINE = 2 * PIPELINE_STAGE };

// A pointer waits here while its entry of the index is fetched, and then the blocks near it.
struct pipeline {
    struct graph *graph;
    uint32_t leader; // Handed on with each edge.
    size_t count;
    struct pointer pointers[PIPELINE];
    uint32_t guesses[PIPELINE];
};

typedef void take_edge(struct graph *graph, uint32_t from, uint32_t to, uint32_t leader);

// Gives each block its `edge_form` and `edges`.
void edges_list(struct graph *graph);

// Sets `targets` to the other blocks that it points to and that were not reached.
void edges_to_lost(struct graph *graph, uint32_t from, GArray *targets);

// For each block, the one that lies eight steps further along a singly linked list. NULL if memory
// is short.
uint32_t *edges_make_skips(const struct graph *graph);

// Once most blocks are reached, most pointers lead to nothing new. The sieve has a bit set for each
// cell of addresses that touches any other block, and is small enough to stay in the cache.
enum { SIEVE_CELL_BITS = 7 };
void edges_make_sieve(struct graph *graph);

static inline bool edges_pass_sieve(const struct graph *graph, uint64_t address)
{
    uint64_t cell = address >> SIEVE_CELL_BITS & graph->sieve_mask;
    return !graph->sieve || graph->sieve[cell / 64] >> cell % 64 & 1;
}

// A stale link points to a chunk's header, which may be just past the block before.
static inline uint32_t edges_target(const struct blocks *blocks, const struct pointer *pointer,
                                    uint32_t guess)
{
    uint32_t target = blocks_settle(blocks, pointer->address, guess);
    if (target == NO_BLOCK || !pointer->may_be_link || pointer->address % 16 != 0)
        return target;
    uint64_t offset = pointer->address - block_start(&blocks->all[target]);
    return offset > 0 && offset == block_bytes(blocks, &blocks->all[target]) ? NO_BLOCK : target;
}

// A pointer without `bounds` only moves the others along.
static inline void edges_enter(struct pipeline *pipeline, struct pointer pointer, take_edge *take)
{
    const struct blocks *blocks = pipeline->graph->blocks;
    size_t place = pipeline->count++ % PIPELINE;
    struct pointer *oldest = &pipeline->pointers[place];
    uint32_t to =
        oldest->bounds ? edges_target(blocks, oldest, pipeline->guesses[place]) : NO_BLOCK;
    if (to != NO_BLOCK)
        take(pipeline->graph, oldest->from, to, pipeline->leader);
    *oldest = pointer;
    __builtin_prefetch(pointer.bounds);
    place = (place + PIPELINE_STAGE) % PIPELINE;
    const struct pointer *halfway = &pipeline->pointers[place];
    if (halfway->bounds) {
        uint32_t guess = blocks_guess(blocks, halfway->address, halfway->bounds);
        pipeline->guesses[place] = guess;
        __builtin_prefetch(&blocks->all[guess - (guess > 0)]);
        __builtin_prefetch(&blocks->all[guess + 2]);
    }
}

static inline void edges_flush(struct pipeline *pipeline, take_edge *take)
{
    for (size_t i = 0; pipeline->count > 0 && i < PIPELINE; i++)
        edges_enter(pipeline, (struct pointer){0}, take);
    pipeline->count = 0;
}

// For a block whose edges were read.
static inline void edges_take_listed(struct graph *graph, uint32_t from, uint32_t leader,
                                     take_edge *take)
{
    const struct block *block = &graph->blocks->all[from];
    if (block->edge_form == EDGES_ONE) {
        take(graph, from, block->edges, leader);
    } else if (block->edge_form == EDGES_LISTED) {
        const uint32_t *edge = graph->edges + block->edges;
        do
            take(graph, from, *edge & ~LAST_EDGE, leader);
        while (!(*edge++ & LAST_EDGE));
    }
}

// Finds one block's edges, which reach `take` in order but late. It may read on up to `ahead`.
static inline void edges_read(struct pipeline *pipeline, uint32_t from, uint64_t ahead,
                              take_edge *take)
{
    enum { LINK_BYTES = 32 };
    struct graph *graph = pipeline->graph;
    const struct blocks *blocks = graph->blocks;
    uint64_t start = block_start(&blocks->all[from]);
    uint64_t end = graph_block_end(graph, &blocks->all[from]);
    for (uint64_t at = start; at < end;) {
        const uint64_t *word = NULL;
        uint64_t stop = space_peek(graph->space, at, MAX(ahead, end), &word);
        for (stop = MIN(stop, end); word && at < stop; at += sizeof *word, word++) {
            uint64_t address = *word ? word_as_address(*word) : 0;
            const uint32_t *bounds =
                address && edges_pass_sieve(graph, address) ? blocks_near(blocks, address) : NULL;
            if (bounds)
                edges_enter(pipeline,
                            (struct pointer){address, bounds, from, at - start < LINK_BYTES}, take);
        }
        at = stop;
    }
}
