// Recognises a stack that the thread has walked before, by comparing its slots.
//
// Memos are found by return address and frame address. Where several share those, they hang from
// a tree whose forks each read one slot: the first in which the memos below them differ. The edges
// of all trees are in one hash table. Keys only guide the search: a hit is a full comparison.
#pragma once

#include "ledger/kind.h"
#include "ledger/ledger.h"
#include "preload/base/bounds.h"

// A slot is a stack word that a walk relied on: its value in the low bits, and above them its
// distance from the hook's frame, in words.
enum { SLOT_VALUE_BITS = 48, TRACE_MAX_SLOTS = 2 * LEDGER_MAX_DEPTH + 24 };

struct trace {
    uint32_t depth;
    uint32_t flags; // ledger_site_flags.
    // The same values in the same slots mean the same stack. Each slot's place follows from the
    // values before it. Zero if the stack cannot be recognised that way.
    uint32_t slot_count;
    uint32_t frames[LEDGER_MAX_DEPTH];
    uint64_t slots[TRACE_MAX_SLOTS];
};

enum { MEMO_PREFETCH_LINES = 4 };

struct memo {
    const uintptr_t *frame;
    uint32_t site;
    uint16_t kind;
    uint16_t slot_count;
    uint32_t successor; // The memo that was hit next, last time.
    uint64_t slots[];
};

struct memo_edge {
    uint64_t key;
    uint32_t node;     // Where the memo or the fork is, in `nodes`. Zero in a vacant edge.
    uint32_t distance; // For a fork, one more than its slot's distance. Zero for a memo.
};

struct memo_cache {
    struct memo_edge *edges;
    uint64_t *nodes;
    uint32_t edge_shift;
    uint32_t edge_count;
    uint32_t node_words;
    uint32_t last_hit;
    uint32_t newest_site;
    uint32_t newest_forgotten; // A memo of a site up to this one has probably been made before.
    uint64_t relearnt_words;   // Of such memos, since the cache last grew.
};

bool memo_start(struct memo_cache *cache);
void memo_forget(struct memo_cache *cache);

// Remembers a stack that memo_find did not know.
void memo_add(struct memo_cache *cache, const uintptr_t *frame, enum kind kind,
              const struct trace *trace, uint32_t site);

// For a stack of unknown extent: reads no slot until all before it have matched.
uint32_t memo_find_in_order(const struct memo_cache *cache, const uintptr_t *frame, enum kind kind);

ALWAYS_INLINE uint64_t memo_root_key(const uintptr_t *frame, enum kind kind)
{
    return hash_word(frame[1] ^ ((uintptr_t)frame + kind) << 24);
}

ALWAYS_INLINE uint64_t memo_child_key(uint32_t fork, uint64_t value)
{
    return hash_word(value << (64 - SLOT_VALUE_BITS) >> (64 - SLOT_VALUE_BITS) ^ (uint64_t)fork
                                                                                     << 40);
}

// The edge with that key, or the vacant one where it belongs.
ALWAYS_INLINE struct memo_edge *memo_edge(const struct memo_cache *cache, uint64_t key)
{
    struct memo_edge *edge = &cache->edges[key >> cache->edge_shift];
    while (unlikely(edge->key != key) && edge->node)
        edge = &cache->edges[(size_t)(edge + 1 - cache->edges) & UINT64_MAX >> cache->edge_shift];
    return edge;
}

// The bits above the value are not zero even in a match. Loading the distance by itself takes fewer
// instructions than shifting it down.
ALWAYS_INLINE uint64_t memo_slot_difference(const uintptr_t *frame, const uint64_t *slot)
{
    return frame[((const volatile uint16_t *)slot)[SLOT_VALUE_BITS / 16]] ^ *slot;
}

ALWAYS_INLINE struct memo *memo_at(const struct memo_cache *cache, uint32_t node)
{
    return (struct memo *)(cache->nodes + node);
}

// Node zero is an empty memo, which has no frame.
ALWAYS_INLINE bool memo_matches(const struct memo *memo, const uintptr_t *frame, enum kind kind)
{
    if (memo->frame != frame || memo->kind != kind)
        return false;
    // The loads do not depend on each other. Slots come in fours.
    uint64_t difference = 0;
    const uint64_t *slot = memo->slots;
    do {
        difference |= memo_slot_difference(frame, slot) | memo_slot_difference(frame, slot + 1) |
                      memo_slot_difference(frame, slot + 2) | memo_slot_difference(frame, slot + 3);
    } while ((slot += 4) < memo->slots + memo->slot_count);
    return difference << (64 - SLOT_VALUE_BITS) == 0;
}

// The only memo that can match.
ALWAYS_INLINE uint32_t memo_search(const struct memo_cache *cache, const uintptr_t *frame,
                                   enum kind kind, uintptr_t top)
{
    const struct memo_edge *edge = memo_edge(cache, memo_root_key(frame, kind));
    while (edge->distance) {
        const uintptr_t *word = frame + edge->distance - 1;
        if (unlikely((uintptr_t)word >= top))
            return 0;
        edge = memo_edge(cache, memo_child_key(edge->node, *word));
    }
    return edge->node;
}

// The site, or zero. All of memory from `frame` up to `top` is readable.
//
// Programs allocate in recurring sequences. Trying the last hit's successor first, and fetching it
// in advance, spares a search whose every step may miss the processor's cache.
ALWAYS_INLINE uint32_t memo_find(struct memo_cache *cache, const uintptr_t *frame, enum kind kind,
                                 uintptr_t top)
{
    struct memo *previous = memo_at(cache, cache->last_hit);
    uint32_t node = previous->successor;
    if (!memo_matches(memo_at(cache, node), frame, kind)) {
        node = memo_search(cache, frame, kind, top);
        if (unlikely(!memo_matches(memo_at(cache, node), frame, kind)))
            return 0;
        previous->successor = node;
    }
    cache->last_hit = node;
    const char *next = (const char *)memo_at(cache, memo_at(cache, node)->successor);
    for (int line = 0; line < MEMO_PREFETCH_LINES; line++)
        __builtin_prefetch(next + 64 * line);
    return memo_at(cache, node)->site;
}

// A runtime's frames are not stack words, so it names them by a key, which is trusted.
void memo_add_keyed(struct memo_cache *cache, uint64_t key, uint32_t site);

ALWAYS_INLINE uint32_t memo_find_keyed(const struct memo_cache *cache, uint64_t key)
{
    const struct memo_edge *edge = memo_edge(cache, key);
    return edge->distance ? 0 : memo_at(cache, edge->node)->site;
}
