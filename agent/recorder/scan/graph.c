#include "recorder/scan/graph.h"

#include <stdlib.h>

#define LAST_EDGE (UINT32_C(1) << 31)
enum {
    EDGE_BYTES_PER_BLOCK = 10, // With the block, the queue and the index, under 32.
    SPARE_EDGE_BYTES = 4 << 20,
    LARGE_BLOCK_BYTES = 16 << 10, // Worth a read of its own.
    GLIBC_LINK_BYTES = 32,        // What a chunk's time in a bin leaves at its start.
    MAX_GROUPS = 1 << 18,
    LOOKAHEAD = 16,
};

uint64_t graph_block_end(const struct graph *graph, const struct block *block)
{
    uint64_t bytes = block_bytes(graph->blocks, block);
    // A program may fill a block up to malloc_usable_size.
    if (!graph->space->subject->other_allocator)
        bytes = MAX((bytes + 7) / 16 * 16 + 8, 24);
    uint64_t end = block_start(block) + bytes / 8 * 8;
    bool is_last = block + 1 == graph->blocks->all + graph->blocks->count;
    return is_last ? end : MIN(end, block_start(block + 1));
}

// `origin` is the word's offset in its block. A link that glibc left there points to a
// chunk's header, which may be just past the block before.
static inline uint32_t target_of(const struct blocks *blocks, uint64_t address, uint32_t guess,
                                 uint64_t origin)
{
    uint32_t target = blocks_settle(blocks, address, guess);
    if (target == NO_BLOCK || origin >= GLIBC_LINK_BYTES || address % 16 != 0)
        return target;
    uint64_t offset = address - block_start(&blocks->all[target]);
    return offset > 0 && offset == block_bytes(blocks, &blocks->all[target]) ? NO_BLOCK : target;
}

typedef void take_pointer(struct graph *graph, uint32_t from, uint64_t address, uint32_t guess,
                          uint64_t origin, void *context);

// Hands over each word of a block that lies near some block.
static inline void read_block(struct graph *graph, uint32_t from, uint64_t ahead,
                              take_pointer *take, void *context)
{
    const struct blocks *blocks = graph->blocks;
    uint64_t start = block_start(&blocks->all[from]);
    uint64_t end = graph_block_end(graph, &blocks->all[from]);
    for (uint64_t at = start; at < end;) {
        const uint64_t *word = NULL;
        uint64_t stop = space_peek(graph->space, at, MAX(ahead, end), &word);
        for (stop = MIN(stop, end); word && at < stop; at += sizeof *word, word++) {
            uint64_t address = word_as_address(*word);
            uint32_t guess = blocks_guess(blocks, address);
            if (guess != NO_BLOCK)
                take(graph, from, address, guess, at - start, context);
        }
        at = stop;
    }
}

// Pointers wait here while the blocks that they may point to are fetched into the cache.
struct pipeline {
    struct pending {
        uint32_t from;
        uint32_t guess;
        uint64_t address;
        uint64_t origin;
    } slots[LOOKAHEAD];
    size_t count;
};

static void add_edge(struct graph *graph, const struct pending *pending)
{
    struct block *from = &graph->blocks->all[pending->from];
    uint32_t to = target_of(graph->blocks, pending->address, pending->guess, pending->origin);
    if (to == NO_BLOCK || to == pending->from || from->edge_form == EDGES_UNREAD ||
        (from->edge_form == EDGES_ONE && from->edges == to))
        return;
    if (from->edge_form == EDGES_NONE) {
        from->edge_form = EDGES_ONE;
        from->edges = to;
    } else if (graph->edge_count + 2 > graph->edge_capacity) {
        from->edge_form = EDGES_UNREAD;
        graph->edges_overflowed = true;
    } else {
        if (from->edge_form == EDGES_ONE) {
            graph->edges[graph->edge_count] = from->edges;
            from->edges = graph->edge_count++;
            from->edge_form = EDGES_LISTED;
        }
        graph->edges[graph->edge_count - 1] &= ~LAST_EDGE;
        graph->edges[graph->edge_count++] = to | LAST_EDGE;
    }
}

static void enter_pipeline(struct graph *graph, uint32_t from, uint64_t address, uint32_t guess,
                           uint64_t origin, void *context)
{
    struct pipeline *pipeline = context;
    struct pending *slot = &pipeline->slots[pipeline->count % LOOKAHEAD];
    __builtin_prefetch(&graph->blocks->all[guess] - 1);
    __builtin_prefetch(&graph->blocks->all[guess] + 1);
    if (pipeline->count++ >= LOOKAHEAD)
        add_edge(graph, slot);
    *slot = (struct pending){from, guess, address, origin};
}

static void list_edges(struct graph *graph)
{
    struct block *all = graph->blocks->all;
    uint32_t count = graph->blocks->count;
    struct pipeline pipeline = {0};
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        // A run of small blocks that lie close together is read in large pieces.
        for (end = first + 1;
             end < count && all[end - 1].bytes < LARGE_BLOCK_BYTES &&
             block_start(&all[end]) - block_start(&all[end - 1]) < UINT64_C(2) * LARGE_BLOCK_BYTES;)
            end++;
        uint64_t ahead = block_start(&all[end - 1]) + MIN(all[end - 1].bytes + 24, PAGE_BYTES);
        for (uint32_t i = first; i < end; i++) {
            if (all[i].bytes >= LARGE_BLOCK_BYTES || graph->edges_overflowed)
                all[i].edge_form = EDGES_UNREAD;
            else
                read_block(graph, i, ahead, enter_pipeline, &pipeline);
        }
    }
    for (size_t i = pipeline.count - MIN(pipeline.count, LOOKAHEAD); i < pipeline.count; i++)
        add_edge(graph, &pipeline.slots[i % LOOKAHEAD]);
}

static guint hash_group_key(const void *key)
{
    return GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static size_t queue_bytes(const struct graph *graph)
{
    return (graph->blocks->count + 1) * sizeof(uint32_t);
}

struct graph *graph_read(struct space *space, size_t spared_bytes)
{
    struct blocks *blocks = blocks_read(space);
    if (!blocks)
        return NULL;
    size_t edge_bytes = (size_t)blocks->count * EDGE_BYTES_PER_BLOCK;
    edge_bytes += SPARE_EDGE_BYTES - MIN(edge_bytes, spared_bytes);
    struct graph *graph = g_new(struct graph, 1);
    *graph = (struct graph){space,
                            blocks,
                            sparse_new(edge_bytes / sizeof(uint32_t) * sizeof(uint32_t)),
                            .edge_capacity = edge_bytes / sizeof(uint32_t),
                            .roots = g_array_new(false, false, sizeof(struct root)),
                            .groups = g_array_new(false, false, sizeof(struct group)),
                            .group_numbers = g_hash_table_new(hash_group_key, NULL),
                            .last_top_group = NO_GROUP};
    graph->queue = sparse_new(queue_bytes(graph));
    if (!graph->edges || !graph->queue) {
        graph_free(graph);
        return NULL;
    }
    graph_add_root(graph, (struct root){ROOT_OTHERS});
    list_edges(graph);
    return graph;
}

void graph_free(struct graph *graph)
{
    sparse_free(graph->edges, graph->edge_capacity * sizeof(uint32_t));
    sparse_free(graph->queue, queue_bytes(graph));
    blocks_free(graph->blocks);
    g_array_unref(graph->roots);
    g_array_unref(graph->groups);
    g_hash_table_unref(graph->group_numbers);
    g_free(graph);
}

uint32_t graph_add_root(struct graph *graph, struct root root)
{
    g_array_append_val(graph->roots, root);
    return graph->roots->len - 1;
}

static struct group *group_at(const struct graph *graph, uint32_t number)
{
    return &g_array_index(graph->groups, struct group, number);
}

uint32_t graph_site_of(const struct graph *graph, const struct block *block)
{
    return block->state == BLOCK_REACHED ? group_at(graph, block->label)->site : block->label;
}

static uint32_t find_group(struct graph *graph, uint32_t root, uint32_t site, uint32_t parent)
{
    void *key = GSIZE_TO_POINTER((uint64_t)root << 32 | site);
    guint found = GPOINTER_TO_UINT(g_hash_table_lookup(graph->group_numbers, key));
    if (found)
        return found - 1;
    if (graph->groups->len >= MAX_GROUPS && root != 0)
        return find_group(graph, 0, site, NO_GROUP);
    g_array_append_vals(graph->groups, &(struct group){root, site, parent, 0, NO_GROUP}, 1);
    g_hash_table_insert(graph->group_numbers, key, GUINT_TO_POINTER(graph->groups->len));
    return graph->groups->len - 1;
}

static uint32_t *last_child_of(struct graph *graph, uint32_t parent)
{
    return parent == NO_GROUP ? &graph->last_top_group : &group_at(graph, parent)->last_child;
}

static inline void reach(struct graph *graph, uint32_t number, uint32_t root, uint32_t parent)
{
    struct block *block = &graph->blocks->all[number];
    if (block->state == BLOCK_REACHED)
        return;
    uint32_t own = *last_child_of(graph, parent);
    if (own == NO_GROUP || group_at(graph, own)->site != block->label ||
        group_at(graph, own)->root != root) {
        own = find_group(graph, root, block->label, parent);
        *last_child_of(graph, parent) = own;
    }
    struct group *group = group_at(graph, own);
    // A majority vote. Only an earlier group may win it, so that paths have no cycles.
    if (parent == group->parent)
        group->votes++;
    else if ((parent < own || parent == NO_GROUP) && group->root == root && --group->votes == 0)
        *group =
            (struct group){root, group->site, parent, 1, NO_GROUP, group->blocks, group->bytes};
    if (!block->newborn) {
        group->blocks++;
        group->bytes += block_bytes(graph->blocks, block);
    }
    block->state = BLOCK_REACHED;
    block->label = own;
    graph->queue[graph->queue_tail++] = number;
}

void graph_reach(struct graph *graph, uint32_t block, uint32_t root)
{
    reach(graph, block, root, NO_GROUP);
}

// `leader` is the lost block that is being followed, or NO_BLOCK while marking.
static inline void follow(struct graph *graph, uint32_t from, uint32_t to, uint32_t leader)
{
    struct block *all = graph->blocks->all;
    if (leader == NO_BLOCK) {
        reach(graph, to, group_at(graph, all[from].label)->root, all[from].label);
    } else if (to != leader && all[to].state != BLOCK_REACHED) {
        if (all[to].state == BLOCK_UNREACHED)
            graph->queue[graph->queue_tail++] = to;
        all[to].state = BLOCK_LOST_INDIRECTLY;
    }
}

static void follow_word(struct graph *graph, uint32_t from, uint64_t address, uint32_t guess,
                        uint64_t origin, void *leader)
{
    uint32_t to = target_of(graph->blocks, address, guess, origin);
    if (to != NO_BLOCK)
        follow(graph, from, to, *(uint32_t *)leader);
}

// How far it pays to read, given the blocks that wait next.
static uint64_t read_ahead_for(const struct graph *graph, uint32_t from, uint32_t level_end)
{
    const struct block *last = &graph->blocks->all[from];
    for (uint32_t i = graph->queue_head; i < MIN(level_end, graph->queue_head + 1024); i++) {
        const struct block *next = &graph->blocks->all[graph->queue[i]];
        if (block_start(next) - block_start(last) > PAGE_BYTES)
            break;
        last = next;
    }
    return graph_block_end(graph, last);
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void drain(struct graph *graph, uint32_t leader)
{
    enum { SORTED_AT_ONCE = 1 << 20 };
    for (uint32_t level_end = 0; graph->queue_head < graph->queue_tail;) {
        uint32_t *waiting = graph->queue + graph->queue_head;
        if (graph->edges_overflowed && graph->queue_head >= level_end) {
            level_end = MIN(graph->queue_tail, graph->queue_head + SORTED_AT_ONCE);
            qsort(waiting, level_end - graph->queue_head, sizeof *waiting, compare_numbers);
        }
        uint32_t from = graph->queue[graph->queue_head++];
        const struct block *block = &graph->blocks->all[from];
        if (block->edge_form == EDGES_ONE) {
            follow(graph, from, block->edges, leader);
        } else if (block->edge_form == EDGES_LISTED) {
            const uint32_t *edge = graph->edges + block->edges;
            do
                follow(graph, from, *edge & ~LAST_EDGE, leader);
            while (!(*edge++ & LAST_EDGE));
        } else if (block->edge_form == EDGES_UNREAD) {
            const struct space *space = graph->space;
            bool is_read = block_start(block) - space->start < space->end - space->start;
            read_block(graph, from, is_read ? 0 : read_ahead_for(graph, from, level_end),
                       follow_word, &leader);
        }
    }
    graph->queue_head = graph->queue_tail = 0;
}

void graph_spread(struct graph *graph)
{
    drain(graph, NO_BLOCK);
}

void graph_divide_lost(struct graph *graph)
{
    for (uint32_t i = 0; i < graph->blocks->count; i++) {
        struct block *block = &graph->blocks->all[i];
        if (block->state != BLOCK_UNREACHED)
            continue;
        block->state = BLOCK_LOST;
        graph->queue[graph->queue_tail++] = i;
        drain(graph, i);
    }
}
