#include "preload/thread/tally.h"

#include "ledger/kind.h"
#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/thread/journal.h"

enum { MIN_INDEX_BITS = 5, KEPT_INDEX_BITS = 9, MAX_INDEX_BITS = 19, SLOTS_PER_CELL = 4 };

static unsigned index_bits(const struct tally *tally)
{
    return (unsigned)__builtin_popcount(tally->index_mask);
}

static size_t index_slots(const struct tally *tally)
{
    return tally->index_mask + 1UL;
}

static struct ledger_cell **find_slot(const struct tally *tally, uint64_t key)
{
    // Consecutive sites fill consecutive slots, so a collision steps by a hash rather than by one.
    size_t at = tally_home(key) & tally->index_mask;
    while (tally->index[at] && !tally_cell_has_key(tally->index[at], key))
        at = (at + (hash_word(key) >> 32 | 1)) & tally->index_mask;
    return &tally->index[at];
}

static bool resize_index(struct tally *tally, unsigned bits)
{
    struct tally before = *tally;
    struct ledger_cell **index = memory_take(sizeof(void *) << bits);
    if (!index)
        return false;
    tally->index = index;
    tally->index_mask = (1U << bits) - 1;
    if (!before.index)
        return true;
    for (size_t at = 0; before.cell_count && at < index_slots(&before); at++) {
        struct ledger_cell *cell = before.index[at];
        if (cell)
            *find_slot(tally, tally_key(cell->site, cell->birth)) = cell;
    }
    memory_give_back(before.index, sizeof(void *) << index_bits(&before));
    return true;
}

bool tally_start(struct tally *tally)
{
    return resize_index(tally, MIN_INDEX_BITS);
}

void tally_advance(struct tally *tally, uint32_t tick)
{
    uint32_t cells = tally->cell_count;
    if (cells == 0) {
        tally->tick = tick;
        return;
    }
    unsigned long mask = raw_block_signals();
    tally->tick = tick;
    // Seals each page once, on meeting its first cell.
    for (size_t at = 0; at < index_slots(tally); at++) {
        struct ledger_cell *cell = tally->index[at];
        if (cell && (void *)cell == page_of(cell)->payload)
            pages_seal(page_of(cell));
        tally->index[at] = NULL;
    }
    tally->cell_count = 0;
    if (index_bits(tally) > KEPT_INDEX_BITS && cells < index_slots(tally) / SLOTS_PER_CELL / 8)
        resize_index(tally, index_bits(tally) - 1);
    raw_restore_signals(mask);
}

static struct ledger_cell *find_cell(struct tally *tally, uint32_t site, uint32_t birth)
{
    ASSERT(site != 0 && site < LEDGER_MAX_SITES);
    uint64_t key = tally_key(site, birth);
    struct ledger_cell **slot = find_slot(tally, key);
    if (*slot)
        return *slot;
    if (tally->cell_count >= index_slots(tally) / SLOTS_PER_CELL) {
        unsigned long mask = raw_block_signals();
        if (index_bits(tally) == MAX_INDEX_BITS || !resize_index(tally, index_bits(tally) + 1))
            tally_advance(tally, tally->tick);
        raw_restore_signals(mask);
        slot = find_slot(tally, key);
    }
    uint32_t used = tally->cell_count % LEDGER_CELLS_PER_PAGE;
    if (used == 0 && !(tally->page = pages_claim(PAGE_CELLS, tally->tick, 0)))
        return NULL;
    struct ledger_cell *cell = (struct ledger_cell *)tally->page->payload + used;
    *cell = (struct ledger_cell){.site = site, .birth = birth};
    store_release(&tally->page->used, used + 1);
    tally->cell_count++;
    return *slot = cell;
}

static void count_without_age(uint32_t site, int64_t count, int64_t bytes)
{
    struct ledger_site *record = journal_site(site);
    record->ageless_count += count;
    record->ageless_bytes += bytes;
    pages_note_loss(LOSS_AGES);
}

void tally_acquire_slowly(struct tally *tally, uint32_t site, uint64_t count, uint64_t bytes)
{
    struct ledger_cell *cell = find_cell(tally, site, tally->tick);
    if (cell)
        tally_cell_acquire(cell, count, bytes);
    else if (!kind_traits[journal_site(site)->kind % KIND_COUNT].labelled)
        count_without_age(site, (int64_t)count, (int64_t)bytes);
}

void tally_release_slowly(struct tally *tally, uint32_t site, uint32_t birth, uint64_t count,
                          uint64_t bytes)
{
    // Rounding keeps the teardown of an old heap to a few cells per site. The recorder's `now` is
    // the last whole tick, so this must not round as if it were any later.
    birth = span_start(birth, tally->tick, SPAN_COHORT_DETAIL);
    struct ledger_cell *cell = find_cell(tally, site, birth);
    if (cell)
        tally_cell_release(cell, count, bytes);
    else
        count_without_age(site, -(int64_t)count, -(int64_t)bytes);
}
