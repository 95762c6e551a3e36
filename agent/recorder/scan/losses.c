#include "recorder/scan/losses.h"

#include "recorder/scan/search.h"

enum { REMEMBERED_PER_SITE = 4096 };

static void free_loss(void *data)
{
    g_autofree struct loss *loss = data;
    g_clear_pointer(&loss->cycle, g_array_unref);
}

GHashTable *losses_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_loss);
}

struct loss *losses_of(GHashTable *losses, uint32_t site)
{
    struct loss *loss = g_hash_table_lookup(losses, GUINT_TO_POINTER(site));
    if (!loss)
        g_hash_table_insert(losses, GUINT_TO_POINTER(site), loss = g_new0(struct loss, 1));
    return loss;
}

GHashTable *losses_count(const struct blocks *blocks)
{
    GHashTable *losses = losses_new();
    for (uint32_t i = 0; i < blocks->count; i++) {
        const struct block *block = &blocks->all[i];
        if (block->state == BLOCK_REACHED)
            continue;
        struct loss *loss = losses_of(losses, block->label);
        int64_t bytes = (int64_t)block_bytes(blocks, block);
        loss->blocks++;
        loss->bytes += bytes;
        if (block->state == BLOCK_LOST_INDIRECTLY) {
            loss->indirect++;
            loss->indirect_bytes += bytes;
        }
    }
    return losses;
}

struct weighing {
    GHashTable *losses;
    const struct graph *graph;
    const struct search_result *earlier; // Or NULL.
    guint next_earlier;
    GHashTable *births; // Of site and tick together.
};

static bool is_in_doubt(const struct graph *graph, const struct lost_block *once_lost)
{
    uint32_t number = blocks_find(graph->blocks, once_lost->start);
    const struct block *block = number == NO_BLOCK ? NULL : &graph->blocks->all[number];
    if (!block || block->state != BLOCK_REACHED || block->newborn)
        return false;
    const struct group *group = &g_array_index(graph->groups, struct group, block->label);
    return group->site == once_lost->site && root_is_doubt(graph_root_of(graph, group));
}

// Passes those that the earlier scan called lost, and that lie before `start`: they are no longer.
static const struct lost_block *refute_before(struct weighing *weighing, uint64_t start)
{
    const GArray *earlier = weighing->earlier ? weighing->earlier->remembered : NULL;
    for (; earlier && weighing->next_earlier < earlier->len; weighing->next_earlier++) {
        const struct lost_block *once_lost =
            &g_array_index(earlier, struct lost_block, weighing->next_earlier);
        if (once_lost->start >= start)
            return once_lost;
        if (!is_in_doubt(weighing->graph, once_lost))
            losses_of(weighing->losses, once_lost->site)->refuted += once_lost->stands_for;
    }
    return NULL;
}

static void take_birth(void *context, const struct block *block, uint32_t birth)
{
    struct weighing *weighing = context;
    struct loss *loss = losses_of(weighing->losses, block->label);
    if (g_hash_table_add(weighing->births,
                         GSIZE_TO_POINTER((uint64_t)birth << 32 | block->label))) {
        loss->first_birth = loss->births++ ? MIN(loss->first_birth, birth) : birth;
        loss->last_birth = MAX(loss->last_birth, birth);
    }
    const struct lost_block *once_lost = refute_before(weighing, block_start(block));
    if (once_lost && once_lost->start == block_start(block) && once_lost->site == block->label &&
        birth < weighing->earlier->tick) {
        loss->confirmed = MIN(loss->confirmed + once_lost->stands_for, loss->blocks);
        weighing->next_earlier++;
    }
}

static GArray *remember(GHashTable *losses, const struct blocks *blocks)
{
    GArray *remembered = g_array_new(false, false, sizeof(struct lost_block));
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);
    for (const struct block *block = blocks->all; block < blocks->all + blocks->count; block++) {
        if (block->state == BLOCK_REACHED)
            continue;
        void *site = GUINT_TO_POINTER(block->label);
        int64_t count = losses_of(losses, block->label)->blocks;
        int64_t stride = (count - 1) / REMEMBERED_PER_SITE + 1;
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(passed, site));
        g_hash_table_insert(passed, site, GUINT_TO_POINTER(place + 1));
        struct lost_block lost = {block_start(block), block->label, MIN(stride, count - place)};
        if (place % stride == 0)
            g_array_append_val(remembered, lost);
    }
    return remembered;
}

GArray *losses_weigh(GHashTable *losses, const struct graph *graph, bool is_exact)
{
    const struct search_result *earlier = graph->space->target->earlier;
    g_autoptr(GHashTable) births = g_hash_table_new(hash_pair, NULL);
    struct weighing weighing = {losses, graph, earlier, .births = births};
    if (g_hash_table_size(losses) > 0)
        blocks_read_births(graph->blocks, graph->space, take_birth, &weighing);
    refute_before(&weighing, UINT64_MAX);
    GHashTableIter walk;
    void *site = NULL;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, earlier ? earlier->losses : losses);
         earlier && g_hash_table_iter_next(&walk, &site, &value);)
        if (((struct loss *)value)->refuted > 0)
            losses_of(losses, GPOINTER_TO_UINT(site))->refuted += ((struct loss *)value)->refuted;
    for (g_hash_table_iter_init(&walk, losses);
         is_exact && g_hash_table_iter_next(&walk, NULL, &value);)
        ((struct loss *)value)->confirmed = ((struct loss *)value)->blocks;
    return remember(losses, graph->blocks);
}
