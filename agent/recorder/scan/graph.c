#include "recorder/scan/edges.h"

#include <stdlib.h>

enum {
    // Keeps a scan under 32 bytes a block, with its list, queue and index.
    EDGE_BYTES_PER_BLOCK = 10,
    SPARE_EDGE_BYTES = 4 << 20,
    MAX_GROUPS = 1 << 18,
    MAX_CHECKED_DEPTH = 64,
    LOOKAHEAD = 8,
    SIEVES = 6,    // At most, in one spreading.
    FAR = 1 << 14, // Blocks, beyond which a step probably misses the cache.
};

static size_t queue_bytes(const struct graph *graph)
{
    return (graph->blocks->count + 1) * sizeof(uint32_t);
}

static void root_clear(void *root)
{
    g_free(((struct root *)root)->name);
}

static GArray *roots_new(void)
{
    GArray *roots = g_array_new(false, false, sizeof(struct root));
    g_array_set_clear_func(roots, root_clear);
    return roots;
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
                            .roots = roots_new(),
                            .groups = g_array_new(false, false, sizeof(struct group)),
                            .group_numbers = g_hash_table_new(hash_pair, NULL),
                            .last_top_group = NO_GROUP};
    graph->queue = sparse_new(queue_bytes(graph));
    if (!graph->edges || !graph->queue) {
        graph_free(graph);
        return NULL;
    }
    graph_add_root(graph, (struct root){ROOT_OTHERS});
    edges_list(graph);
    return graph;
}

void graph_free(struct graph *graph)
{
    sparse_free(graph->edges, graph->edge_capacity * sizeof(uint32_t));
    sparse_free(graph->queue, queue_bytes(graph));
    sparse_free(graph->skips, graph->blocks->count * sizeof(uint32_t));
    g_free(graph->sieve);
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
    g_array_append_vals(graph->groups, &(struct group){root, site, parent, parent, 0, NO_GROUP}, 1);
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
    if (parent == group->favourite) {
        group->votes++;
    } else if (parent != own && group->root == root && --group->votes == 0) {
        group->favourite = parent;
        group->votes = 1;
    }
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

// A wide search knows its next blocks from the queue. Along a long list there is only one, so after
// a while it pays to work out, for all blocks at once, which lies some steps further on.
static void prefetch_after(struct graph *graph, uint32_t from)
{
    const struct block *all = graph->blocks->all;
    const uint32_t *waiting = graph->queue + graph->queue_head;
    if (graph->queue_tail - graph->queue_head > 3 * LOOKAHEAD) {
        __builtin_prefetch(&all[waiting[3 * LOOKAHEAD]]);
        if (all[waiting[2 * LOOKAHEAD]].edge_form == EDGES_LISTED)
            __builtin_prefetch(&graph->edges[all[waiting[2 * LOOKAHEAD]].edges]);
        const struct block *soon = &all[waiting[LOOKAHEAD]];
        for (int i = 0; i < LOOKAHEAD && soon->edge_form == EDGES_LISTED; i++) {
            uint32_t edge = graph->edges[soon->edges + i];
            __builtin_prefetch(&all[edge & ~LAST_EDGE]);
            if (edge & LAST_EDGE)
                break;
        }
        if (soon->edge_form == EDGES_ONE)
            __builtin_prefetch(&all[soon->edges]);
    } else if (graph->skips) {
        __builtin_prefetch(&all[graph->skips[from]]);
        __builtin_prefetch(&graph->skips[graph->skips[from]]);
    } else if (all[from].edge_form == EDGES_ONE && all[from].edges - from + FAR > 2 * FAR &&
               ++graph->far_steps == graph->blocks->count / 16 + FAR) {
        graph->skips = edges_make_skips(graph);
    }
}

// How far it pays to read, given the blocks that wait next.
static uint64_t read_ahead_for(const struct graph *graph, uint32_t from, uint32_t level_end)
{
    const struct block *last = &graph->blocks->all[from];
    for (uint32_t i = graph->queue_head; i < MIN(level_end, graph->queue_head + 1024); i++) {
        const struct block *next = &graph->blocks->all[graph->queue[i]];
        if (block_start(next) - block_start(last) > arch_page_bytes())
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

// Blocks whose edges found no room are read again, which is only quick in order of address.
static void sort_level(const struct graph *graph, uint32_t *level, uint32_t length)
{
    size_t words = graph->blocks->count / 64 + 1;
    if (length < words / 16) {
        qsort(level, length, sizeof *level, compare_numbers);
        return;
    }
    g_autofree uint64_t *members = g_new0(uint64_t, words);
    for (uint32_t i = 0; i < length; i++)
        members[level[i] / 64] |= UINT64_C(1) << level[i] % 64;
    for (size_t i = 0; i < words; i++)
        for (uint64_t bits = members[i]; bits; bits &= bits - 1)
            *level++ = i * 64 + __builtin_ctzll(bits);
}

static uint32_t drain(struct pipeline *pipeline)
{
    struct graph *graph = pipeline->graph;
    uint32_t leader = pipeline->leader;
    uint32_t sieve_due = 0;
    for (uint32_t level_end = 0; graph->queue_head < graph->queue_tail;) {
        uint32_t *waiting = graph->queue + graph->queue_head;
        if (graph->edges_overflowed && graph->queue_head >= level_end) {
            level_end = graph->queue_tail;
            sort_level(graph, waiting, level_end - graph->queue_head);
        }
        if (graph->edges_overflowed && graph->queue_tail > graph->blocks->count / 2 &&
            graph->queue_head >= sieve_due) {
            edges_make_sieve(graph);
            sieve_due = graph->queue_head + graph->blocks->count / SIEVES;
        }
        uint32_t from = graph->queue[graph->queue_head++];
        const struct block *block = &graph->blocks->all[from];
        prefetch_after(graph, from);
        if (block->edge_form != EDGES_UNREAD) {
            edges_take_listed(graph, from, leader, follow);
        } else {
            const struct space *space = graph->space;
            bool is_read = block_start(block) - space->start < space->end - space->start;
            edges_read(pipeline, from, is_read ? 0 : read_ahead_for(graph, from, level_end),
                       follow);
        }
        if (graph->queue_head == graph->queue_tail)
            edges_flush(pipeline, follow);
    }
    uint32_t count = graph->queue_tail;
    graph->queue_head = graph->queue_tail = 0;
    return count;
}

uint32_t graph_spread(struct graph *graph)
{
    return drain(&(struct pipeline){graph, NO_BLOCK});
}

void graph_settle_paths(struct graph *graph)
{
    for (uint32_t own = 0; own < graph->groups->len; own++) {
        struct group *group = group_at(graph, own);
        uint32_t above = group->favourite == group->parent ? own : group->favourite;
        for (int i = 0; i < MAX_CHECKED_DEPTH && above != own && above != NO_GROUP; i++)
            above = group_at(graph, above)->parent;
        if (above == NO_GROUP)
            group->parent = group->favourite;
    }
}

void graph_divide_lost(struct graph *graph)
{
    struct pipeline pipeline = {graph};
    for (uint32_t i = 0; i < graph->blocks->count; i++) {
        struct block *block = &graph->blocks->all[i];
        if (block->state != BLOCK_UNREACHED)
            continue;
        block->state = BLOCK_LOST;
        graph->queue[graph->queue_tail++] = i;
        pipeline.leader = i;
        drain(&pipeline);
    }
}
