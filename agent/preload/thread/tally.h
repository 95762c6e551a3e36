// Counts acquisitions and releases in the calling thread's cells.
#pragma once

#include "ledger/ledger.h"
#include "ledger/span.h"
#include "preload/base/base.h"

#include <string.h>

struct tally {
    uint32_t tick;
    uint32_t index_mask;
    struct ledger_cell **index; // This tick's cells, by open addressing.
    uint32_t cell_count;
    struct ledger_page *page;
};

bool tally_start(struct tally *tally);

// Seals the cells so far, and counts what follows under `tick`.
void tally_advance(struct tally *tally, uint32_t tick);

void tally_acquire_slowly(struct tally *tally, uint32_t site, uint64_t count, uint64_t bytes);
void tally_release_slowly(struct tally *tally, uint32_t site, uint32_t birth, uint64_t count,
                          uint64_t bytes);

// A cell's first eight bytes.
ALWAYS_INLINE uint64_t tally_key(uint32_t site, uint32_t birth)
{
    return (uint64_t)birth << 32 | site;
}

// Sites that were first met together tend to be used together, and so share cache lines here.
ALWAYS_INLINE uint32_t tally_home(uint64_t key)
{
    return (uint32_t)key + (uint32_t)(key >> 32) * 0x9e3779b1;
}

ALWAYS_INLINE bool tally_cell_has_key(const struct ledger_cell *cell, uint64_t key)
{
    return memcmp(cell, &key, sizeof key) == 0;
}

// Only this thread writes the cell, so no addition needs to be atomic.
ALWAYS_INLINE void tally_cell_acquire(struct ledger_cell *cell, uint64_t count, uint64_t bytes)
{
    uint64_t total = load_relaxed(&cell->acquired_bytes) + bytes;
    store_relaxed(&cell->acquired, load_relaxed(&cell->acquired) + count);
    store_relaxed(&cell->acquired_bytes, total);
    int64_t held = (int64_t)(total - load_relaxed(&cell->released_bytes));
    int64_t peak = load_relaxed(&cell->peak_bytes);
    store_relaxed(&cell->peak_bytes, held > peak ? held : peak);
}

// The recorder must not see a release before the acquisition.
ALWAYS_INLINE void tally_cell_release(struct ledger_cell *cell, uint64_t count, uint64_t bytes)
{
    store_release(&cell->released, load_relaxed(&cell->released) + count);
    store_release(&cell->released_bytes, load_relaxed(&cell->released_bytes) + bytes);
}

// The birth is `tally->tick`.
ALWAYS_INLINE void tally_acquire(struct tally *tally, uint32_t site, uint64_t count, uint64_t bytes)
{
    uint64_t key = tally_key(site, tally->tick);
    struct ledger_cell *cell = tally->index[tally_home(key) & tally->index_mask];
    if (likely(cell && tally_cell_has_key(cell, key)))
        tally_cell_acquire(cell, count, bytes);
    else
        tally_acquire_slowly(tally, site, count, bytes);
}

ALWAYS_INLINE void tally_release(struct tally *tally, uint32_t site, uint32_t birth, uint64_t count,
                                 uint64_t bytes)
{
    uint64_t key = tally_key(site, birth);
    struct ledger_cell *cell = tally->index[tally_home(key) & tally->index_mask];
    if (likely(cell && tally_cell_has_key(cell, key)))
        tally_cell_release(cell, count, bytes);
    else
        tally_release_slowly(tally, site, birth, count, bytes);
}
