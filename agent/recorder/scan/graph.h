// Which block points to which, and what each root reaches.
//
// Following pointers through another process would cost a system call each. So the heap is read
// once, in order, into lists of edges, and marking follows those. A block for whose edges there is
// no room is read again when it is reached. Reached blocks are counted in groups, one for each root
// and site, and the groups form a tree: the paths that a report shows.
#pragma once

#include "recorder/scan/blocks.h"

// Besides each area_kind.
enum {
    ROOT_REGISTERS = AREA_TENURE + 1,
    ROOT_CODE,
    ROOT_KERNEL,
    ROOT_RUNTIME,
    ROOT_DISGUISED,
    ROOT_MOVING,
    ROOT_UNREAD_REGISTERS,
    ROOT_VARIABLE,
    ROOT_OTHERS, // Stands for all the roots that found no room.
};

struct root {
    int kind;
    uint64_t address; // Of a global.
    char *name;       // Of a runtime's variable. The list of roots owns it.
};

#define NO_GROUP UINT32_MAX

struct group {
    uint32_t root;
    uint32_t site;
    uint32_t parent;    // The group through which it was reached, or NO_GROUP.
    uint32_t favourite; // That through which most of its blocks were,
    uint32_t votes;     // by a majority vote.
    uint32_t last_child;
    uint32_t blocks; // These two leave out the newborn.
    uint64_t bytes;
};

struct graph {
    struct space *space;
    struct blocks *blocks;
    uint32_t *edges;
    size_t edge_count;
    size_t edge_capacity;
    bool edges_overflowed;
    uint32_t *skips; // Or NULL: see edges_make_skips.
    uint32_t far_steps;
    uint64_t *sieve; // Or NULL: see edges_make_sieve.
    uint64_t sieve_mask;
    uint32_t *queue;
    uint32_t queue_head;
    uint32_t queue_tail;
    GArray *roots;
    GArray *groups;
    GHashTable *group_numbers;
    uint32_t last_top_group;
    GArray *targets; // For edges_to_lost.
};

// For a key that packs two numbers of 32 bits.
static inline guint hash_pair(const void *key)
{
    return GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static inline const struct root *graph_root_of(const struct graph *graph, const struct group *group)
{
    return &g_array_index(graph->roots, struct root, group->root);
}

// What it keeps may be lost all the same.
static inline bool root_is_doubt(const struct root *root)
{
    return root->kind == ROOT_MOVING || root->kind == ROOT_UNREAD_REGISTERS;
}

// Reads the blocks and their edges, leaving `spared_bytes` of the memory that they may cost to the
// caller. NULL as for blocks_read.
struct graph *graph_read(struct space *space, size_t spared_bytes);
void graph_free(struct graph *graph);

uint32_t graph_add_root(struct graph *graph, struct root root);

// Marks a block, unless it is marked, and queues it for graph_spread.
void graph_reach(struct graph *graph, uint32_t block, uint32_t root);

// Marks all that the queued blocks reach. Returns how many that makes; they are left in the queue.
uint32_t graph_spread(struct graph *graph);

// After all marking: sets each group's `parent` to its `favourite`, unless that would make a cycle.
void graph_settle_paths(struct graph *graph);

// Makes each block that was not reached BLOCK_LOST or BLOCK_LOST_INDIRECTLY. One member of a cycle
// that nothing else points to is lost directly.
void graph_divide_lost(struct graph *graph);

uint32_t graph_site_of(const struct graph *graph, const struct block *block);

// Where the words that the program may use end.
uint64_t graph_block_end(const struct graph *graph, const struct block *block);
