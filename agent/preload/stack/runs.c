#include "preload/stack/runs.h"

#include "preload/base/memory.h"
#include "preload/thread/journal.h"

#include <string.h>

enum {
    INDEX_BITS = 14,
    MAX_PACKED_WORDS = 12,
    UNIT_BYTES = LEDGER_RUN_UNIT * sizeof(uint32_t),
};

// Leads from the hash of a few frames to the last site that had them, as a ledger_run of no length.
static PER_PROCESS _Atomic(void *) places;

static size_t slot_of(const uint32_t *frames)
{
    uint64_t pairs[LEDGER_RUN_UNIT / 2];
    memcpy(pairs, frames, sizeof pairs);
    return hash_word((hash_word(pairs[0]) >> 32) + pairs[1]) >> (64 - INDEX_BITS);
}

static union ledger_run longest_run(const uint32_t *frames, uint32_t depth)
{
    _Atomic uint32_t *slots = load_acquire(&places);
    union ledger_run run = {
        slots && depth >= LEDGER_RUN_UNIT ? load_acquire(&slots[slot_of(frames)]) : 0};
    if (!run.site)
        return run;
    const struct ledger_site *earlier = journal_site(run.site);
    for (uint32_t at = 0; run.units < LEDGER_RUN_MAX_UNITS && at + LEDGER_RUN_UNIT <= depth &&
                          run.first + at + LEDGER_RUN_UNIT <= earlier->depth &&
                          memcmp(frames + at, earlier->frames + run.first + at, UNIT_BYTES) == 0;
         at += LEDGER_RUN_UNIT)
        run.units++;
    return run;
}

uint32_t runs_pack(const uint32_t *frames, uint32_t depth, uint32_t words[LEDGER_MAX_DEPTH])
{
    uint32_t count = 0;
    uint32_t at = 0;
    while (at < depth && count < MAX_PACKED_WORDS) {
        union ledger_run run = longest_run(frames + at, depth - at);
        words[count++] = run.units ? run.word : frames[at];
        at += run.units ? run.units * LEDGER_RUN_UNIT : 1;
    }
    if (at == depth)
        return count;
    memcpy(words, frames, depth * sizeof *frames);
    return depth;
}

void runs_offer(const struct ledger_site *record)
{
    _Atomic uint32_t *slots = memory_install(&places, sizeof *slots << INDEX_BITS, false);
    for (uint32_t at = 0; slots && at + LEDGER_RUN_UNIT <= record->depth; at++)
        store_release(&slots[slot_of(record->frames + at)],
                      ((union ledger_run){.site = record->record.id, .first = at}).word);
}

uint32_t runs_unpack(const struct ledger_site *record, uint32_t frames[LEDGER_MAX_DEPTH])
{
    uint32_t depth = 0;
    for (uint32_t i = 0; i < record->depth && depth < LEDGER_MAX_DEPTH; i++) {
        union ledger_run run = {record->frames[i]};
        if (!run.units) {
            frames[depth++] = run.word;
            continue;
        }
        // The program can overwrite the ledger, and must not be crashed for it.
        const struct ledger_site *earlier = journal_site(run.site);
        if (!earlier || depth + run.units * LEDGER_RUN_UNIT > LEDGER_MAX_DEPTH)
            break;
        const uint32_t *shared = earlier->frames + run.first;
        for (unsigned unit = 0; unit < run.units;
             unit++, depth += LEDGER_RUN_UNIT, shared += LEDGER_RUN_UNIT)
            memcpy(frames + depth, shared, UNIT_BYTES);
    }
    return depth;
}
