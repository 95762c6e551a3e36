#include "recorder/scan/edges.h"

enum {
    LARGE_BLOCK_BYTES = 16 << 10, // Worth a read of its own.
};

// jemalloc and mimalloc have four classes to each doubling. tcmalloc's are finer.
static uint64_t size_class(uint64_t bytes)
{
    uint64_t step = MAX((1UL << g_bit_storage(bytes - 1)) / 8, 16);
    return (bytes + step - 1) / step * step;
}

uint64_t graph_block_end(const struct graph *graph, const struct block *block)
{
    uint64_t bytes = block_bytes(graph->blocks, block);
    // A program may fill a block up to malloc_usable_size.
    if (!graph->space->target->other_allocator)
        bytes = MAX((bytes + 7) / 16 * 16 + 8, 24);
    else if (bytes > 8)
        bytes = size_class(bytes);
    uint64_t end = block_start(block) + bytes / 8 * 8;
    bool is_last = block + 1 == graph->blocks->all + graph->blocks->count;
    return is_last ? end : MIN(end, block_start(block + 1));
}

static void add_edge(struct graph *graph, uint32_t source, uint32_t to,
                     uint32_t leader G_GNUC_UNUSED)
{
    struct block *from = &graph->blocks->all[source];
    if (to == source || from->edge_form == EDGES_UNREAD ||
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

void edges_list(struct graph *graph)
{
    struct block *all = graph->blocks->all;
    uint32_t count = graph->blocks->count;
    struct pipeline pipeline = {graph};
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        // A run of small blocks that lie close together is read in large pieces.
        for (end = first + 1;
             end < count && all[end - 1].bytes < LARGE_BLOCK_BYTES &&
             block_start(&all[end]) - block_start(&all[end - 1]) < UINT64_C(2) * LARGE_BLOCK_BYTES;)
            end++;
        uint64_t ahead =
            block_start(&all[end - 1]) + MIN(all[end - 1].bytes + 24, arch_page_bytes());
        for (uint32_t i = first; i < end; i++) {
            if (all[i].bytes >= LARGE_BLOCK_BYTES || graph->edges_overflowed)
                all[i].edge_form = EDGES_UNREAD;
            else
                edges_read(&pipeline, i, ahead, add_edge);
        }
    }
    edges_flush(&pipeline, add_edge);
}

static void add_target(struct graph *graph, uint32_t from, uint32_t to,
                       uint32_t leader G_GNUC_UNUSED)
{
    if (to != from && graph->blocks->all[to].state != BLOCK_REACHED)
        g_array_append_val(graph->targets, to);
}

void edges_to_lost(struct graph *graph, uint32_t from, GArray *targets)
{
    graph->targets = g_array_set_size(targets, 0);
    if (graph->blocks->all[from].edge_form == EDGES_UNREAD) {
        struct pipeline pipeline = {graph};
        edges_read(&pipeline, from, 0, add_target);
        edges_flush(&pipeline, add_target);
    } else {
        edges_take_listed(graph, from, NO_BLOCK, add_target);
    }
}

void edges_make_sieve(struct graph *graph)
{
    const struct blocks *blocks = graph->blocks;
    uint64_t mask = graph->sieve_mask = (UINT64_C(1) << g_bit_storage(blocks->count)) - 1;
    g_free(graph->sieve);
    uint64_t *sieve = graph->sieve = g_new0(uint64_t, mask / 64 + 1);
    for (const struct block *block = blocks->all; block < blocks->all + blocks->count; block++) {
        if (block->state == BLOCK_REACHED)
            continue;
        uint64_t first = block_start(block) >> SIEVE_CELL_BITS;
        uint64_t last =
            (block_start(block) + MAX(block_bytes(blocks, block), 7)) >> SIEVE_CELL_BITS;
        for (uint64_t cell = first; cell <= MIN(last, first + mask); cell++)
            sieve[(cell & mask) / 64] |= UINT64_C(1) << (cell & mask) % 64;
    }
}

static void double_steps(uint32_t *longer, const uint32_t *shorter, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&shorter[shorter[MIN(i + PIPELINE, count - 1)]]);
        longer[i] = shorter[shorter[i]];
    }
}

uint32_t *edges_make_skips(const struct graph *graph)
{
    const struct block *all = graph->blocks->all;
    uint32_t count = graph->blocks->count;
    size_t bytes = count * sizeof(uint32_t);
    // The two arrays must fit in the memory that was set aside for edges and not used.
    bool has_room = (graph->edge_capacity - graph->edge_count) / 2 >= count;
    uint32_t *scratch = has_room ? sparse_new(bytes) : NULL;
    uint32_t *skips = scratch ? sparse_new(bytes) : NULL;
    if (skips) {
        for (uint32_t i = 0; i < count; i++)
            scratch[i] = all[i].edge_form == EDGES_ONE ? all[i].edges : i;
        double_steps(skips, scratch, count);
        double_steps(scratch, skips, count);
        double_steps(skips, scratch, count);
    }
    sparse_free(scratch, bytes);
    return skips;
}
