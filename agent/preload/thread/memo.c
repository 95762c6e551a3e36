#include "preload/thread/memo.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"

#include <string.h>

// A full cache is emptied. A small one also grows. A larger one doubles only if the thread keeps
// walking stacks that it had forgotten, and the threads' caches together are within the budget.
enum {
    MIN_EDGE_BITS = 3,
    SMALL_GROWTH_BITS = 2,
    UNBUDGETED_EDGE_BITS = 11,
    RELEARNINGS_TO_GROW = 2, // In cachefuls.
    WORDS_PER_EDGE = 8,
    BUDGET_BYTES = 12 << 20,
    FIRST_NODE = sizeof(struct memo) / sizeof(uint64_t),
};

struct fork {
    uint32_t slot;    // The memos below it agree in all earlier slots.
    uint32_t example; // One of them.
};

static PER_PROCESS _Atomic size_t budget_used;

static unsigned edge_bits(const struct memo_cache *cache)
{
    return 64 - cache->edge_shift;
}

static size_t edge_bytes(unsigned bits)
{
    return sizeof(struct memo_edge) << bits;
}

static size_t node_bytes(unsigned bits)
{
    return WORDS_PER_EDGE * sizeof(uint64_t) << bits;
}

static bool allocate(struct memo_cache *cache, unsigned bits)
{
    struct memo_cache fresh = {
        memory_take(edge_bytes(bits)),    memory_take(node_bytes(bits)), 64 - bits, 0, FIRST_NODE,
        .newest_site = cache->newest_site};
    bool allocated = fresh.edges && fresh.nodes;
    struct memo_cache unwanted = allocated ? *cache : fresh;
    if (allocated)
        *cache = fresh;
    if (unwanted.edge_shift) {
        memory_give_back(unwanted.edges, edge_bytes(edge_bits(&unwanted)));
        memory_give_back(unwanted.nodes, node_bytes(edge_bits(&unwanted)));
    }
    return allocated;
}

bool memo_start(struct memo_cache *cache)
{
    return allocate(cache, MIN_EDGE_BITS);
}

void memo_forget(struct memo_cache *cache)
{
    if (cache->edge_count)
        memset(cache->edges, 0, edge_bytes(edge_bits(cache)));
    cache->edge_count = 0;
    cache->node_words = FIRST_NODE;
    cache->last_hit = memo_at(cache, 0)->successor = 0;
}

static bool has_room(const struct memo_cache *cache, size_t words)
{
    return (cache->node_words + words) * sizeof(uint64_t) <= node_bytes(edge_bits(cache)) &&
           cache->edge_count < 1U << edge_bits(cache) >> 1;
}

static void grow_or_forget(struct memo_cache *cache)
{
    unsigned bits = edge_bits(cache);
    size_t extra = edge_bytes(bits) + node_bytes(bits);
    bool is_small = bits < UNBUDGETED_EDGE_BITS;
    bool has_earned =
        cache->relearnt_words * sizeof(uint64_t) >= RELEARNINGS_TO_GROW * node_bytes(bits) &&
        budget_used + extra <= BUDGET_BYTES;
    unsigned long mask = raw_block_signals();
    if (!(is_small || has_earned) || !allocate(cache, bits + (is_small ? SMALL_GROWTH_BITS : 1)))
        memo_forget(cache);
    else if (!is_small)
        budget_used += extra;
    cache->newest_forgotten = cache->newest_site;
    raw_restore_signals(mask);
}

// False if even an empty cache is too small.
static bool make_room(struct memo_cache *cache, size_t words, uint32_t site)
{
    if (!has_room(cache, words))
        grow_or_forget(cache);
    // A cache is also full when half of its edges are in use.
    const size_t least = 2UL * WORDS_PER_EDGE;
    if (site <= cache->newest_forgotten)
        cache->relearnt_words += words > least ? words : least;
    cache->newest_site = site > cache->newest_site ? site : cache->newest_site;
    return has_room(cache, words);
}

static const struct fork *fork_at(const struct memo_cache *cache, const struct memo_edge *edge)
{
    return (const void *)(cache->nodes + edge->node);
}

static uint32_t example_below(const struct memo_cache *cache, const struct memo_edge *edge)
{
    return edge->distance ? fork_at(cache, edge)->example : edge->node;
}

// The memo whose first `*count` slots all stacks below the edge share. NULL if the edge is vacant
// or another frame's.
static const struct memo *shared_prefix(const struct memo_cache *cache,
                                        const struct memo_edge *edge, const uintptr_t *frame,
                                        enum kind kind, uint32_t *count)
{
    const struct memo *memo = (const void *)(cache->nodes + example_below(cache, edge));
    *count = edge->distance ? fork_at(cache, edge)->slot : memo->slot_count;
    return memo->frame == frame && memo->kind == kind ? memo : NULL;
}

uint32_t memo_find_in_order(const struct memo_cache *cache, const uintptr_t *frame, enum kind kind)
{
    const struct memo_edge *edge = memo_edge(cache, memo_root_key(frame, kind));
    for (uint32_t checked = 0, count = 0;;) {
        const struct memo *memo = shared_prefix(cache, edge, frame, kind, &count);
        if (!memo)
            return 0;
        for (; checked < count; checked++)
            if (memo_slot_difference(frame, &memo->slots[checked]) << (64 - SLOT_VALUE_BITS))
                return 0;
        if (!edge->distance)
            return memo->site;
        edge = memo_edge(cache, memo_child_key(edge->node, frame[edge->distance - 1]));
    }
}

static void add_edge(struct memo_cache *cache, uint64_t key, struct memo_edge target)
{
    struct memo_edge *edge = memo_edge(cache, key);
    cache->edge_count += !edge->node;
    ASSERT(cache->edge_count < 1U << edge_bits(cache));
    *edge = (struct memo_edge){key, target.node, target.distance};
}

// Puts a fork on `slot` in the edge's place, with what was there below it. Returns the fork.
static uint32_t splice_fork(struct memo_cache *cache, struct memo_edge *edge, uint32_t slot,
                            uint64_t old_value)
{
    uint32_t fork = cache->node_words++;
    *(struct fork *)(cache->nodes + fork) = (struct fork){slot, example_below(cache, edge)};
    add_edge(cache, memo_child_key(fork, old_value), *edge);
    edge->node = fork;
    edge->distance = (uint32_t)(old_value >> SLOT_VALUE_BITS) + 1;
    return fork;
}

// Finds the key under which the stack belongs, forking at its earliest divergence: any later slot
// of another stack may be mere data in this one.
static bool make_place(struct memo_cache *cache, const uintptr_t *frame, enum kind kind,
                       const struct trace *trace, uint64_t *key)
{
    *key = memo_root_key(frame, kind);
    for (uint32_t same = 0, count = 0;;) {
        struct memo_edge *edge = memo_edge(cache, *key);
        const struct memo *memo = shared_prefix(cache, edge, frame, kind, &count);
        if (!memo)
            return !edge->node;
        while (same < count && same < trace->slot_count && memo->slots[same] == trace->slots[same])
            same++;
        if (same == trace->slot_count || same == memo->slot_count ||
            (memo->slots[same] ^ trace->slots[same]) >> SLOT_VALUE_BITS)
            return false;
        uint32_t fork =
            same < count ? splice_fork(cache, edge, same, memo->slots[same]) : edge->node;
        *key = memo_child_key(fork, trace->slots[same]);
    }
}

void memo_add(struct memo_cache *cache, const uintptr_t *frame, enum kind kind,
              const struct trace *trace, uint32_t site)
{
    size_t padded = align_up(trace->slot_count, 4);
    uint64_t key = 0;
    if (!make_room(cache, FIRST_NODE + padded + 1, site) ||
        !make_place(cache, frame, kind, trace, &key))
        return;
    struct memo *memo = (void *)(cache->nodes + cache->node_words);
    *memo = (struct memo){frame, site, kind, (uint16_t)trace->slot_count};
    memcpy(memo->slots, trace->slots, trace->slot_count * sizeof *memo->slots);
    for (size_t i = trace->slot_count; i < padded; i++)
        memo->slots[i] = trace->slots[0];
    add_edge(cache, key, (struct memo_edge){.node = cache->node_words});
    cache->last_hit = memo_at(cache, cache->last_hit)->successor = cache->node_words;
    cache->node_words += FIRST_NODE + padded;
    ASSERT(cache->node_words * sizeof(uint64_t) <= node_bytes(edge_bits(cache)));
}

void memo_add_keyed(struct memo_cache *cache, uint64_t key, uint32_t site)
{
    if (!make_room(cache, FIRST_NODE, site))
        return;
    uint32_t node = cache->node_words;
    *memo_at(cache, node) = (struct memo){.site = site};
    cache->node_words += FIRST_NODE;
    add_edge(cache, key, (struct memo_edge){.node = node});
}
