#include "recorder/scan/disguises.h"

#include "recorder/scan/losses.h"

#include <stdlib.h>

enum {
    HEADER_BYTES = 32, // A pointer may lead past a header, or carry a tag, of up to this.
    CELL_BITS = 5,
    FILTER_BITS_PER_BLOCK = 32,
    MAX_FILTER_BITS = 1 << 24,
    MAX_SHIFT = 4,
    HIGH_ADDRESS_BITS = 40, // A lower address is too easily mistaken for an ordinary number.
    SPARE_SIGHTINGS = 1 << 16,
    NEAR_BYTES = 16 << 10,
};
#define ADDRESS_MASK ((UINT64_C(1) << BLOCK_MAP_ADDRESS_BITS) - 1)

struct sighting {
    uint32_t from; // The lost block in which the pointer lies, or NO_BLOCK for memory in use.
    uint32_t to;
};

struct hunt {
    struct graph *graph;
    uint64_t lowest;  // Of the addresses that could match,
    uint64_t span;    // and how far they go on.
    uint64_t *filter; // A bit for each cell of those.
    uint64_t filter_mask;
    uint32_t from;
    uint8_t *seen; // For each block, whether there is a sighting of it.
    GArray *sightings;
};

static uint64_t cell_of(const struct hunt *hunt, uint64_t address)
{
    return (address >> CELL_BITS) * UINT64_C(0x9e3779b97f4a7c15) >> 32 & hunt->filter_mask;
}

static void examine(struct hunt *hunt, uint64_t address)
{
    const struct blocks *blocks = hunt->graph->blocks;
    uint32_t to = blocks_find(blocks, address);
    if (to == NO_BLOCK || to == hunt->from || blocks->all[to].state == BLOCK_REACHED ||
        address - block_start(&blocks->all[to]) > (address >> HIGH_ADDRESS_BITS ? HEADER_BYTES : 0))
        return;
    // Memory in use is searched first, and needs one sighting for each block.
    if (hunt->seen[to] &&
        (hunt->from == NO_BLOCK || hunt->sightings->len > blocks->count / 2 + SPARE_SIGHTINGS))
        return;
    hunt->seen[to] = true;
    g_array_append_vals(hunt->sightings, &(struct sighting){hunt->from, to}, 1);
}

static inline void try_address(struct hunt *hunt, uint64_t address)
{
    if (address - hunt->lowest > hunt->span)
        return;
    uint64_t cell = cell_of(hunt, address);
    if (hunt->filter[cell / 64] >> cell % 64 & 1)
        examine(hunt, address);
}

static inline void try_forms(struct hunt *hunt, uint64_t before, uint64_t word)
{
    for (unsigned bits = 8; bits < 64; bits += 8) {
        uint64_t unaligned = before >> bits | word << (64 - bits);
        try_address(hunt, unaligned & ADDRESS_MASK);
        try_address(hunt, GUINT64_SWAP_LE_BE(unaligned));
    }
    if (word >> BLOCK_MAP_ADDRESS_BITS) {
        try_address(hunt, word & ADDRESS_MASK);
        try_address(hunt, GUINT64_SWAP_LE_BE(word));
        try_address(hunt, ~word);
        try_address(hunt, -word);
    }
    for (unsigned bits = 1; word >> (HIGH_ADDRESS_BITS - MAX_SHIFT) && bits <= MAX_SHIFT; bits++) {
        try_address(hunt, word << bits & ADDRESS_MASK);
        try_address(hunt, word >> bits);
    }
}

static void search_up_to(struct hunt *hunt, uint64_t at, uint64_t end, uint64_t ahead)
{
    uint64_t before = 0;
    for (at &= ~UINT64_C(7); at < end;) {
        const uint64_t *word = NULL;
        uint64_t stop = space_peek(hunt->graph->space, at, ahead, &word);
        for (stop = MIN(stop, end); word && at < stop; at += sizeof *word, before = *word++)
            if (*word | before)
                try_forms(hunt, before, *word);
        at = stop;
    }
    try_forms(hunt, before, 0);
}

static void search_root(void *hunt, uint64_t start, uint64_t end)
{
    search_up_to(hunt, start, end, end);
}

static void search_blocks(struct hunt *hunt, bool reached)
{
    const struct graph *graph = hunt->graph;
    const struct block *all = graph->blocks->all;
    for (uint32_t i = 0, last = 0; i < graph->blocks->count; i++) {
        if ((all[i].state == BLOCK_REACHED) != reached)
            continue;
        for (last = MAX(last, i);
             last + 1 < graph->blocks->count &&
             block_start(&all[last + 1]) - block_start(&all[last]) < NEAR_BYTES;)
            last++;
        uint64_t end = MAX(graph_block_end(graph, &all[i]),
                           block_start(&all[i]) + block_bytes(graph->blocks, &all[i]));
        hunt->from = reached ? NO_BLOCK : i;
        search_up_to(hunt, block_start(&all[i]), end, MAX(end + 7, block_start(&all[last])));
    }
}

static void make_filter(struct hunt *hunt)
{
    const struct blocks *blocks = hunt->graph->blocks;
    uint64_t lost = 0;
    for (uint32_t i = 0; i < blocks->count; i++)
        lost += blocks->all[i].state != BLOCK_REACHED;
    uint64_t bits = CLAMP(lost * FILTER_BITS_PER_BLOCK, arch_page_bytes() * 8, MAX_FILTER_BITS);
    hunt->filter_mask = (UINT64_C(1) << g_bit_storage(bits - 1)) - 1;
    hunt->filter = g_new0(uint64_t, hunt->filter_mask / 64 + 1);
    for (const struct block *block = blocks->all; block < blocks->all + blocks->count; block++) {
        if (block->state == BLOCK_REACHED)
            continue;
        hunt->lowest = hunt->lowest ?: block_start(block);
        hunt->span = MIN(block_start(block) + HEADER_BYTES, ADDRESS_MASK) - hunt->lowest;
        for (uint64_t offset = 0; offset <= HEADER_BYTES; offset += 1 << CELL_BITS) {
            uint64_t cell = cell_of(hunt, block_start(block) + offset);
            hunt->filter[cell / 64] |= UINT64_C(1) << cell % 64;
        }
    }
}

// Leaves the sightings of those sites' blocks that are mostly explained.
static void drop_chance_sightings(struct hunt *hunt)
{
    const struct blocks *blocks = hunt->graph->blocks;
    g_autoptr(GHashTable) losses = losses_count(blocks);
    g_autoptr(GHashTable) explained = losses_new();
    for (uint32_t i = 0; i < blocks->count; i++)
        if (hunt->seen[i])
            losses_of(explained, blocks->all[i].label)->blocks++;
    struct sighting *all = (struct sighting *)hunt->sightings->data;
    guint kept = 0;
    for (guint i = 0; i < hunt->sightings->len; i++) {
        uint32_t site = blocks->all[all[i].to].label;
        const struct loss *loss = losses_of(losses, site);
        if (2 * losses_of(explained, site)->blocks >= loss->blocks - loss->indirect)
            all[kept++] = all[i];
    }
    g_array_set_size(hunt->sightings, kept);
}

static int compare_sources(const void *left, const void *right)
{
    const struct sighting *a = left;
    const struct sighting *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

static void follow_sightings(const struct hunt *hunt, uint32_t from, uint32_t root)
{
    const struct sighting *all = (const struct sighting *)hunt->sightings->data;
    guint place = 0;
    if (!g_array_binary_search(hunt->sightings, &(struct sighting){from}, compare_sources, &place))
        return;
    while (place > 0 && all[place - 1].from == from)
        place--;
    for (; place < hunt->sightings->len && all[place].from == from; place++)
        graph_reach(hunt->graph, all[place].to, root);
}

// A block that turns out to be alive may hold further pointers in disguise, as a packed list does.
static void mark_sighted(const struct hunt *hunt)
{
    struct graph *graph = hunt->graph;
    uint32_t root = graph_add_root(graph, (struct root){ROOT_DISGUISED});
    g_array_sort(hunt->sightings, compare_sources);
    follow_sightings(hunt, NO_BLOCK, root);
    for (uint32_t count; (count = graph_spread(graph));) {
        g_autofree uint32_t *marked = g_memdup2(graph->queue, count * sizeof *marked);
        for (uint32_t i = 0; i < count; i++)
            follow_sightings(hunt, marked[i], root);
    }
}

void disguises_mark(struct graph *graph, const GArray *areas, const struct threads *threads)
{
    g_autoptr(GArray) sightings = g_array_new(false, false, sizeof(struct sighting));
    g_autofree uint8_t *seen = g_malloc0(graph->blocks->count);
    struct hunt hunt = {graph, .from = NO_BLOCK, .seen = seen, .sightings = sightings};
    make_filter(&hunt);
    roots_visit(graph, areas, threads, search_root, &hunt);
    search_blocks(&hunt, true);
    if (sightings->len > 0) {
        search_blocks(&hunt, false);
        drop_chance_sightings(&hunt);
        mark_sighted(&hunt);
    }
    g_free(hunt.filter);
}
