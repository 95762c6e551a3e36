#include "recorder/scan/structures.h"

#include "recorder/scan/edges.h"

enum {
    MAX_CYCLE_SITES = 12,
    SAMPLED_HEADS = 8, // Of each site, in which a cycle is spelt out.
    LIST_LINK_BYTES = 16,
    SELF_SEARCH_BYTES = 1024,
};
#define ON_CYCLE (UINT32_C(1) << 31)

// A search outwards from one block. The graph's queue holds the members.
struct tour {
    struct graph *graph;
    uint32_t *via; // For each block, one more than the member that led to it; zero if unvisited.
    GArray *targets;
    uint32_t members;
    uint32_t closer;   // The nearest member that points back to the first, or NO_BLOCK.
    uint32_t earliest; // The member of the earliest site, among those known to be on a cycle.
};

// What the structures that one site heads have in common.
struct heading {
    int64_t structures;
    int64_t cycles;
    GArray *cycle;
};

static uint32_t led_by(const struct tour *tour, uint32_t member)
{
    return (tour->via[member] & ~ON_CYCLE) - 1;
}

static void close_cycle(struct tour *tour, uint32_t member)
{
    const struct block *all = tour->graph->blocks->all;
    if (tour->closer == NO_BLOCK)
        tour->closer = member;
    for (; !(tour->via[member] & ON_CYCLE); member = led_by(tour, member)) {
        tour->via[member] |= ON_CYCLE;
        if (all[member].label < all[tour->earliest].label)
            tour->earliest = member;
    }
}

static void tour_from(struct tour *tour, uint32_t head)
{
    struct graph *graph = tour->graph;
    tour->via[head] = (head + 1) | ON_CYCLE;
    tour->closer = NO_BLOCK;
    tour->earliest = graph->queue[0] = head;
    tour->members = 1;
    for (uint32_t next = 0; next < tour->members; next++) {
        uint32_t from = graph->queue[next];
        edges_to_lost(graph, from, tour->targets);
        for (guint i = 0; i < tour->targets->len; i++) {
            uint32_t to = g_array_index(tour->targets, uint32_t, i);
            if (tour->via[to] & ON_CYCLE) {
                close_cycle(tour, from);
            } else if (!tour->via[to] && graph->blocks->all[to].state == BLOCK_LOST_INDIRECTLY) {
                tour->via[to] = from + 1;
                graph->queue[tour->members++] = to;
            }
        }
    }
}

// As an object from make_shared does that owns itself. An empty list points to itself too, but with
// its first words.
static bool holds_itself(struct graph *graph, const struct block *block)
{
    uint64_t start = block_start(block);
    uint64_t end = start + MIN(block_bytes(graph->blocks, block), SELF_SEARCH_BYTES);
    for (uint64_t at = start + LIST_LINK_BYTES; at + sizeof at <= end; at += sizeof at)
        if (space_word(graph->space, at, end) == start)
            return true;
    return false;
}

// A run of one site's blocks is one step.
static GArray *spell_cycle(const struct tour *tour, uint32_t head)
{
    const struct block *all = tour->graph->blocks->all;
    g_autoptr(GArray) backwards = g_array_new(false, false, sizeof(uint32_t));
    uint32_t last = all[head].label;
    for (uint32_t member = tour->closer; member != NO_BLOCK && member != head;
         member = led_by(tour, member)) {
        if (all[member].label != last)
            g_array_append_vals(backwards, &(uint32_t){all[member].label}, 1);
        last = all[member].label;
    }
    if (backwards->len == 0 || last != all[head].label)
        g_array_append_vals(backwards, &(uint32_t){all[head].label}, 1);
    GArray *sites = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = backwards->len; i-- > 0 && sites->len < MAX_CYCLE_SITES;)
        g_array_append_val(sites, g_array_index(backwards, uint32_t, i));
    return sites;
}

// Returns the head, which it may have changed.
static uint32_t tour_structure(struct tour *tour, uint32_t head)
{
    tour_from(tour, head);
    uint32_t earliest = tour->earliest;
    if (earliest == head)
        return head;
    for (uint32_t i = 0; i < tour->members; i++)
        tour->via[tour->graph->queue[i]] = 0;
    tour->graph->blocks->all[head].state = BLOCK_LOST_INDIRECTLY;
    tour->graph->blocks->all[earliest].state = BLOCK_LOST;
    tour_from(tour, earliest);
    return earliest;
}

static void note_heading(GHashTable *headings, const struct tour *tour, uint32_t head)
{
    const struct block *block = &tour->graph->blocks->all[head];
    struct heading *heading = g_hash_table_lookup(headings, GUINT_TO_POINTER(block->label));
    if (!heading)
        g_hash_table_insert(headings, GUINT_TO_POINTER(block->label),
                            heading = g_new0(struct heading, 1));
    if (heading->structures == SAMPLED_HEADS)
        return;
    heading->structures++;
    if (tour->closer == NO_BLOCK && !holds_itself(tour->graph, block))
        return;
    if (heading->cycles++ == 0)
        heading->cycle = spell_cycle(tour, head);
}

static void free_heading(void *data)
{
    g_autofree struct heading *heading = data;
    g_clear_pointer(&heading->cycle, g_array_unref);
}

static void *pair_of(uint32_t head_site, uint32_t site)
{
    return GSIZE_TO_POINTER((uint64_t)head_site << 32 | site);
}

static guint votes_for(GHashTable *votes, uint32_t head_site, uint32_t site)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(votes, pair_of(head_site, site)));
}

static void count_votes(GHashTable *votes, struct tour *tour, uint32_t head)
{
    const struct block *all = tour->graph->blocks->all;
    for (uint32_t i = 0; i < tour->members; i++) {
        uint32_t member = tour->graph->queue[i];
        tour->via[member] &= ~ON_CYCLE; // Another structure that points here closes no cycle.
        g_hash_table_insert(
            votes, pair_of(all[head].label, all[member].label),
            GUINT_TO_POINTER(votes_for(votes, all[head].label, all[member].label) + 1));
    }
}

static void choose_heads(GHashTable *losses, GHashTable *votes, GHashTable *headings)
{
    GHashTableIter walk;
    void *key = NULL;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, votes); g_hash_table_iter_next(&walk, &key, &value);) {
        uint32_t site = (uint32_t)GPOINTER_TO_SIZE(key);
        uint32_t head = GPOINTER_TO_SIZE(key) >> 32;
        struct loss *loss = losses_of(losses, site);
        guint best = votes_for(votes, loss->head, site);
        if (GPOINTER_TO_UINT(value) > best ||
            (GPOINTER_TO_UINT(value) == best && head < loss->head))
            loss->head = head;
    }
    for (g_hash_table_iter_init(&walk, headings); g_hash_table_iter_next(&walk, &key, &value);) {
        struct heading *heading = value;
        if (2 * heading->cycles > heading->structures)
            losses_of(losses, GPOINTER_TO_UINT(key))->cycle = g_steal_pointer(&heading->cycle);
    }
}

GHashTable *structures_describe(struct graph *graph)
{
    const struct blocks *blocks = graph->blocks;
    size_t via_bytes = (blocks->count + 1) * sizeof(uint32_t);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) votes = g_hash_table_new(hash_pair, NULL);
    g_autoptr(GHashTable) headings = g_hash_table_new_full(NULL, NULL, NULL, free_heading);
    struct tour tour = {graph, sparse_new(via_bytes), targets};
    for (uint32_t i = 0; tour.via && i < blocks->count; i++) {
        if (blocks->all[i].state != BLOCK_LOST || tour.via[i])
            continue;
        uint32_t head = tour_structure(&tour, i);
        note_heading(headings, &tour, head);
        count_votes(votes, &tour, head);
    }
    sparse_free(tour.via, via_bytes);
    GHashTable *losses = losses_count(blocks);
    choose_heads(losses, votes, headings);
    return losses;
}
