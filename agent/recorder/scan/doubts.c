#include "recorder/scan/doubts.h"

#include "recorder/scan/search.h"

enum {
    // How many blocks of one site a thread is taken to have in registers alone, at most.
    HELD_WHILE_ASLEEP = 2,
    HELD_WHILE_ACTIVE = 4,
    SMALLEST_PILE = 3,
};

// Of one site's heads: its unreached blocks that not even a lost one points to.
struct pile {
    int64_t doubted; // By the earlier scan.
    int64_t stayed;  // Of those, the ones that are still unreached.
};

struct review {
    struct graph *graph;
    const struct search_result *earlier; // Or NULL.
    uint8_t *still_there;                // For each block.
    GHashTable *piles;                   // By site.
};

static struct pile *pile_of(const struct review *review, uint32_t site)
{
    struct pile *pile = g_hash_table_lookup(review->piles, GUINT_TO_POINTER(site));
    if (!pile)
        g_hash_table_insert(review->piles, GUINT_TO_POINTER(site), pile = g_new0(struct pile, 1));
    return pile;
}

static void count_doubted(void *start G_GNUC_UNUSED, void *site, void *review)
{
    pile_of(review, GPOINTER_TO_UINT(site))->doubted++;
}

static void take_birth(void *context, const struct block *block, uint32_t birth)
{
    const struct review *review = context;
    const struct graph *graph = review->graph;
    review->still_there[block - graph->blocks->all] = birth < graph->space->target->tick;
    if (review->earlier && birth < review->earlier->tick &&
        g_hash_table_contains(review->earlier->doubted, (void *)block_start(block)))
        pile_of(review, block->label)->stayed++;
}

static void excuse_freed(struct review *review, uint32_t root)
{
    struct graph *graph = review->graph;
    blocks_read_births(graph->blocks, graph->space, take_birth, review);
    for (uint32_t i = 0; i < graph->blocks->count; i++)
        if (!review->still_there[i])
            graph_reach(graph, i, root);
    graph_spread(graph);
}

static int64_t register_allowance(const struct threads *threads, unsigned active_threads)
{
    int64_t allowance = (int64_t)active_threads * HELD_WHILE_ACTIVE;
    for (guint i = 0; i < threads->all->len; i++) {
        const struct thread *thread = &g_array_index(threads->all, struct thread, i);
        allowance += thread->idle && !thread->exact ? HELD_WHILE_ASLEEP : 0;
    }
    return allowance;
}

// What an earlier scan called lost stays so. A pile may grow by what new threads hold.
static bool is_settled(const struct review *review, uint32_t site, int64_t heads, int64_t threads)
{
    if (!review->earlier)
        return false;
    const struct loss *then = g_hash_table_lookup(review->earlier->losses, GUINT_TO_POINTER(site));
    if (then && then->blocks > then->indirect && !then->refuted)
        return heads >= then->blocks - then->indirect;
    const struct pile *pile = pile_of(review, site);
    int64_t new_threads = MAX(threads - review->earlier->thread_count, 0);
    return pile->stayed >= SMALLEST_PILE && heads > pile->doubted + new_threads * HELD_WHILE_ASLEEP;
}

// A site with few unreached blocks is always given the benefit of the doubt. One with many, which
// hang from few, gets it if a thread was running or has lately saved a pointer to one of those.
GHashTable *doubts_excuse(struct graph *graph, const GArray *areas, const struct threads *threads,
                          unsigned active_threads, GHashTable *restless, bool kernel_unread)
{
    g_autofree uint8_t *still_there = g_malloc0(graph->blocks->count);
    g_autoptr(GHashTable) piles = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct review review = {graph, graph->space->target->earlier, still_there, piles};
    if (review.earlier)
        g_hash_table_foreach(review.earlier->doubted, count_doubted, &review);
    uint32_t registers = graph_add_root(graph, (struct root){ROOT_UNREAD_REGISTERS});
    uint32_t moving = graph_add_root(graph, (struct root){ROOT_MOVING});
    excuse_freed(&review, moving);

    int64_t in_kernel = kernel_unread ? graph->space->target->descriptors : 0;
    int64_t allowance = register_allowance(threads, active_threads) + in_kernel;
    g_autoptr(GHashTable) losses = losses_count(graph->blocks);
    g_autoptr(GHashTable) traces = roots_find_traces(graph, areas, threads);
    GHashTable *doubted = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < graph->blocks->count; i++) {
        const struct block *block = &graph->blocks->all[i];
        if (block->state == BLOCK_REACHED)
            continue;
        void *site = GUINT_TO_POINTER(block->label);
        const struct loss *loss = losses_of(losses, block->label);
        int64_t heads = loss->blocks - loss->indirect;
        if (restless && g_hash_table_contains(restless, site)) {
            graph_reach(graph, i, moving);
        } else if (heads <= allowance && block->state == BLOCK_LOST &&
                   (active_threads > 0 || loss->blocks <= allowance ||
                    g_hash_table_contains(traces, GUINT_TO_POINTER(i + 1))) &&
                   (heads <= in_kernel ||
                    !is_settled(&review, block->label, heads, threads->all->len))) {
            g_hash_table_insert(doubted, (void *)block_start(block), site);
            graph_reach(graph, i, registers);
        }
    }
    graph_spread(graph);
    return doubted;
}
