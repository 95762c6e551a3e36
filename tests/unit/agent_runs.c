// links: agent/preload/stack/runs.c
// links: agent/preload/base/lock.c agent/preload/base/memory.c
// links: agent/preload/base/pages.c agent/preload/base/process.c
// Stacks that share their callers come back as they were, from far fewer words.
#include "preload/stack/runs.h"
#include "preload/thread/journal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { SITES = 20000, MAX_CALLS = 150 };

static struct ledger_site *records[SITES];

struct ledger_site *journal_site(uint32_t site)
{
    return records[site];
}

static void a_packed_stack_is_the_same_stack(void **state __attribute__((unused)))
{
    uint32_t calls[MAX_CALLS] = {0}; // Grows downwards, and is often deeper than a site shows.
    uint32_t top = MAX_CALLS;
    unsigned seed = 1;
    size_t all_frames = 0;
    size_t all_words = 0;
    for (uint32_t site = 1; site < SITES; site++) {
        for (int returns = rand_r(&seed) % 5; returns > 0 && top < MAX_CALLS; returns--)
            top++;
        for (int more = rand_r(&seed) % 5; more > 0 && top > 0; more--)
            calls[--top] = LEDGER_MAX_FRAMES - 1 - (unsigned)rand_r(&seed) % 8;
        uint32_t depth = MAX_CALLS - top < LEDGER_MAX_DEPTH ? MAX_CALLS - top : LEDGER_MAX_DEPTH;
        uint32_t frames[LEDGER_MAX_DEPTH];
        struct ledger_site *record = records[site] = calloc(1, sizeof *record + sizeof frames);
        record->record.id = site;
        record->depth = (uint8_t)runs_pack(calls + top, depth, record->frames);
        if (record->depth == depth)
            runs_offer(record);
        assert_int_equal(runs_unpack(record, frames), depth);
        assert_memory_equal(frames, calls + top, depth * sizeof *frames);
        all_frames += depth;
        all_words += record->depth;
    }
    assert_in_range(all_words, 1, all_frames / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packed_stack_is_the_same_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
