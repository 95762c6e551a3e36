#include "recorder/scan/roots.h"

#include "arch/stops.h"
#include "support/proc.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ROOTS = 1 << 16,
    SHORTEST_ARRAY = 16,
    TRACE_BYTES = 64 << 10,
    // glibc's chunks: see malloc/malloc.c.
    CHUNK_HEADER_BYTES = 16,
    CHUNK_MIN_BYTES = 32,
    CHUNK_MAX_CACHED_BYTES = 0x410,
    CHUNK_PREVIOUS_IN_USE = 1,
    CHUNK_FLAGS = 7,
};

struct marker {
    struct graph *graph;
    const GArray *areas;
    int kind;
    uint32_t root;
    uint64_t last_address; // Of the last global that led to a new block,
    uint32_t last_site;    // and that block's site.
    unsigned run;          // How many such globals in a row led to that site.
    visit_root *visit;     // If set, memory is handed to it instead of being read.
    void *context;
    GHashTable *traces; // If set, blocks are listed here instead of being marked.
};

static bool is_global(int kind)
{
    return kind == AREA_GLOBALS || kind == AREA_LIBC_GLOBALS;
}

// Symbols are looked up afterwards, so each global pointer is a root of its own, but for the
// members of what looks like one array.
static void choose_root(struct marker *marker, uint64_t address, uint32_t site)
{
    struct graph *graph = marker->graph;
    bool is_near = address - marker->last_address <= arch_page_bytes();
    marker->run = is_near && site == marker->last_site ? marker->run + 1 : 0;
    bool continues = marker->run >= SHORTEST_ARRAY || (is_near && graph->roots->len >= MAX_ROOTS);
    if (!marker->root || (is_global(marker->kind) && !continues))
        marker->root = graph_add_root(graph, (struct root){marker->kind, address});
    marker->last_address = address;
    marker->last_site = site;
}

static void mark_word(struct marker *marker, uint64_t at, uint64_t word)
{
    const struct blocks *blocks = marker->graph->blocks;
    uint64_t address = word_as_address(word);
    uint32_t number = blocks_find(blocks, address);
    if (number == NO_BLOCK || blocks->all[number].state == BLOCK_REACHED)
        return;
    const struct block *block = &blocks->all[number];
    // The main arena points to free chunks, whose headers overlap the blocks before them.
    if (marker->kind == AREA_LIBC_GLOBALS && address % 16 == 0 && address > block_start(block) &&
        address + 8 == graph_block_end(marker->graph, block))
        return;
    if (marker->traces) {
        g_hash_table_add(marker->traces, GUINT_TO_POINTER(number + 1));
        return;
    }
    choose_root(marker, at, block->label);
    graph_reach(marker->graph, number, marker->root);
}

static void mark_range(struct marker *marker, uint64_t at, uint64_t end)
{
    if (marker->visit) {
        marker->visit(marker->context, at, end);
        return;
    }
    for (at &= ~UINT64_C(7); at < end;) {
        const uint64_t *word = NULL;
        uint64_t stop = space_peek(marker->graph->space, at, end, &word);
        for (stop = MIN(stop, end); word && at < stop; at += sizeof *word, word++)
            if (*word)
                mark_word(marker, at, *word);
        at = stop;
    }
}

// A chunk in a thread's cache or a fast bin passes for one in use, but starts with a masked link.
static bool is_cached(struct marker *marker, uint64_t chunk, uint64_t bytes, uint64_t ahead)
{
    if (bytes > CHUNK_MAX_CACHED_BYTES)
        return false;
    struct space *space = marker->graph->space;
    uint64_t data = chunk + CHUNK_HEADER_BYTES;
    uint64_t next = space_word(space, data, ahead) ^ data >> 12;
    const struct area *home = next % 16 == 0 ? areas_find(marker->areas, next) : NULL;
    if (!home || home->kind != AREA_GLIBC_HEAP)
        return next == 0;
    // At low addresses the mask is so small that a plain pointer could pass.
    uint64_t size = 0;
    return data >> 32 || ((space_read(space, next - 8, &size, sizeof size)) &&
                          ((size & ~(uint64_t)CHUNK_FLAGS) == bytes || size == 0));
}

// Among the free chunks up to `end` may be some in use: those that a forked child inherited, that
// were allocated for the agent, or that are newer than the list of blocks. What does not look like
// chunks is a root too.
static void mark_chunks(struct marker *marker, const struct area *area, uint64_t chunk,
                        uint64_t end)
{
    struct space *space = marker->graph->space;
    while (chunk + CHUNK_MIN_BYTES <= end) {
        uint64_t ahead = MIN(area->end, chunk + SPACE_WINDOW_BYTES / 8);
        uint64_t bytes = space_word(space, chunk + 8, ahead) & ~(uint64_t)CHUNK_FLAGS;
        if (bytes < CHUNK_MIN_BYTES || bytes % 16 != 0 || bytes > end - chunk) {
            mark_range(marker, chunk, end);
            return;
        }
        uint64_t next = chunk + bytes;
        if (next < area->end && !is_cached(marker, chunk, bytes, ahead) &&
            space_word(space, next + 8, MAX(ahead, next + 16)) & CHUNK_PREVIOUS_IN_USE)
            mark_range(marker, chunk + CHUNK_HEADER_BYTES, next + 8);
        chunk = next;
    }
}

static void mark_heap_gap(struct marker *marker, const struct area *area,
                          const struct block *before, uint64_t end)
{
    uint64_t chunk = area->start;
    if (before) {
        if (graph_block_end(marker->graph, before) + CHUNK_MIN_BYTES - 8 > end)
            return;
        uint64_t header = block_start(before) - CHUNK_HEADER_BYTES;
        uint64_t ahead = MIN(area->end, header + SPACE_WINDOW_BYTES / 8);
        uint64_t bytes =
            space_word(marker->graph->space, header + 8, ahead) & ~(uint64_t)CHUNK_FLAGS;
        bool fits = bytes >= block_bytes(marker->graph->blocks, before) && bytes <= end - header;
        chunk = fits ? header + bytes : graph_block_end(marker->graph, before) - 8;
    }
    mark_chunks(marker, area, chunk, end);
}

// Marks from what lies between the area's blocks.
static void mark_area(struct marker *marker, const struct area *area, uint64_t start)
{
    struct graph *graph = marker->graph;
    const struct block *all = graph->blocks->all;
    uint32_t first = blocks_before(graph->blocks, start);
    uint32_t end = blocks_before(graph->blocks, area->end);
    const struct scan_target *target = graph->space->target;
    // The rest is the allocator's: free blocks and metadata, unless some blocks were not counted.
    if (area->kind == AREA_UNKNOWN && target->other_allocator && !target->has_uncounted_heap &&
        first < end)
        return;
    graph->space->with_file_pages = area->shared;
    for (uint32_t i = first; i <= end; i++) {
        if (area->kind == AREA_GLIBC_HEAP)
            mark_heap_gap(marker, area, i > first ? &all[i - 1] : NULL,
                          i < end ? block_start(&all[i]) - CHUNK_HEADER_BYTES : area->end);
        else
            mark_range(marker, i > 0 ? MAX(start, graph_block_end(graph, &all[i - 1])) : start,
                       i < end ? block_start(&all[i]) : area->end);
    }
    graph->space->with_file_pages = true;
}

static uint64_t live_start(const struct area *area, const struct threads *threads)
{
    if (area->kind != AREA_STACK && area->kind != AREA_MAIN_STACK)
        return area->start;
    uint64_t lowest = area->end;
    for (guint i = 0; i < threads->all->len; i++) {
        uint64_t stack = g_array_index(threads->all, struct thread, i).stack;
        lowest = stack >= area->start ? MIN(lowest, stack) : lowest;
    }
    if (lowest < area->end)
        return lowest;
    return area->thread_ended ? area->control_block : area->start;
}

static void mark_kind(struct marker *marker, const struct threads *threads)
{
    for (guint i = 0; i < marker->areas->len; i++) {
        const struct area *area = &g_array_index(marker->areas, struct area, i);
        if ((int)area->kind == marker->kind)
            mark_area(marker, area, live_start(area, threads));
    }
}

void roots_visit(struct graph *graph, const GArray *areas, const struct threads *threads,
                 visit_root *visit, void *context)
{
    for (enum area_kind kind = AREA_GLOBALS; kind <= AREA_GLIBC_HEAP; kind++)
        mark_kind(&(struct marker){graph, areas, kind, .visit = visit, .context = context},
                  threads);
}

// A JIT compiler puts addresses into instructions, at any offset or in pieces.
static void mark_code(struct marker *marker, const struct area *area)
{
    struct space *space = marker->graph->space;
    space->with_file_pages = area->shared;
    uint64_t word = 0;
    uint64_t registers[ARCH_REGISTERS + 1] = {0};
    for (uint64_t at = area->start; at < area->end;) {
        const uint64_t *words = NULL;
        uint64_t stop = space_peek(space, at, area->end, &words);
        stop = MIN(stop, area->end);
        for (const uint8_t *byte = (const uint8_t *)words; byte && at < stop; at++, byte++) {
            word = word >> 8 | (uint64_t)*byte << 56;
            if (word && word >> BLOCK_MAP_ADDRESS_BITS == 0)
                mark_word(marker, at, word);
            uint64_t built = arch_build_address(registers, at + 1, (uint32_t)(word >> 32));
            if (built)
                mark_word(marker, at, built);
        }
        at = stop;
    }
    space->with_file_pages = true;
}

static void mark_runtime_blocks(struct graph *graph, GHashTable *sites)
{
    uint32_t root = graph_add_root(graph, (struct root){ROOT_RUNTIME});
    for (uint32_t i = 0; i < graph->blocks->count; i++) {
        const struct block *block = &graph->blocks->all[i];
        if (block->state != BLOCK_REACHED &&
            g_hash_table_contains(sites, GUINT_TO_POINTER(block->label)))
            graph_reach(graph, i, root);
    }
    graph_spread(graph);
}

void roots_mark(struct graph *graph, const GArray *areas, const struct threads *threads)
{
    for (enum area_kind kind = AREA_GLOBALS; kind <= AREA_GLIBC_HEAP; kind++) {
        mark_kind(&(struct marker){graph, areas, kind}, threads);
        graph_spread(graph);
    }
    struct marker marker = {graph, areas, ROOT_CODE};
    for (guint i = 0; i < areas->len; i++) {
        const struct area *area = &g_array_index(areas, struct area, i);
        // Any kind, as the kernel may place a mapping in a gap between a module's segments.
        if (area->executable && area->kind != AREA_STACK && area->kind != AREA_MAIN_STACK &&
            area->kind != AREA_TENURE && area->kind != AREA_GLIBC_HEAP)
            mark_code(&marker, area);
    }
    marker = (struct marker){graph, areas, ROOT_REGISTERS};
    for (guint i = 0; i < threads->registers->len; i++)
        mark_word(&marker, 0, g_array_index(threads->registers, uint64_t, i));
    graph_spread(graph);
    mark_kind(&(struct marker){graph, areas, AREA_AGENT_GLOBALS}, threads);
    graph_spread(graph);
    if (graph->space->target->runtime_sites)
        mark_runtime_blocks(graph, graph->space->target->runtime_sites);
}

bool roots_mark_kernel(struct graph *graph, const struct threads *threads)
{
    // The process's own folder is empty once its first thread has ended.
    g_autofree char *task = g_strdup_printf("/proc/%d/task/%d", graph->space->target->proc_pid,
                                            g_array_index(threads->all, struct thread, 0).id);
    g_autofree char *path = g_build_filename(task, "fd", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    struct marker marker = {graph, NULL, ROOT_KERNEL};
    bool any_read = false;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *link = g_build_filename(path, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        any_read |= target != NULL;
        if (g_strcmp0(target, "anon_inode:[eventpoll]") != 0)
            continue;
        g_autofree char *members = proc_read("%s/fdinfo/%s", task, name);
        for (char *at = members; at && (at = strstr(at, " data:"));)
            mark_word(&marker, 0, strtoull(at + strlen(" data:"), &at, 16));
    }
    graph_spread(graph);
    return any_read;
}

GHashTable *roots_find_traces(struct graph *graph, const GArray *areas,
                              const struct threads *threads)
{
    struct marker marker = {graph, areas, AREA_STACK, .traces = g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < threads->all->len; i++) {
        const struct thread *thread = &g_array_index(threads->all, struct thread, i);
        const struct area *area = thread->exact ? NULL : areas_find(areas, thread->stack);
        if (area)
            mark_range(&marker, thread->stack - MIN(thread->stack - area->start, TRACE_BYTES),
                       thread->stack);
    }
    return marker.traces;
}
