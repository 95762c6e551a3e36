// links: agent/preload/thread/memo.c agent/preload/stack/runtime.c
// links: agent/preload/base/lock.c agent/preload/base/memory.c
// links: agent/preload/base/pages.c agent/preload/base/process.c
// Memos of made-up stacks, against a table of the stacks that have been seen.
#include "preload/base/pages.h"
#include "preload/stack/runtime.h"
#include "preload/thread/thread.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { LEVELS = 7, STACKS = 1 << 2 * LEVELS, WORDS = 64, STEPS = 100000 };

static uintptr_t words[WORDS];
static unsigned seed = 1;

// Two bits of `id` choose each caller, and so the size of its frame. The rest is noise.
static void lay_out(unsigned id, struct trace *trace)
{
    for (size_t i = 0; i < WORDS; i++)
        words[i] = 0x1000 + (unsigned)rand_r(&seed) % 32;
    trace->slot_count = LEVELS;
    for (uint64_t level = 0, at = 1; level < LEVELS; level++, id >>= 2) {
        words[at] = 0x1000 + level * 4 + id % 4;
        trace->slots[level] = at << SLOT_VALUE_BITS | words[at];
        at += 1 + id % 4;
    }
}

static void a_hit_is_the_same_stack(void **state __attribute__((unused)))
{
    static bool seen[2][STACKS];
    struct memo_cache cache = {0};
    struct trace trace;
    unsigned hits = 0;
    assert_true(memo_start(&cache));
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned id = (unsigned)rand_r(&seed) % STACKS >> step % 8;
        bool is_file = rand_r(&seed) % 2;
        enum kind kind = is_file ? KIND_FILE : KIND_HEAP;
        uint32_t site = 1 + 2 * id + is_file;
        lay_out(id, &trace);
        uint32_t expected = seen[is_file][id] ? site : 0;
        assert_int_equal(memo_find(&cache, words, kind, (uintptr_t)(words + WORDS)), expected);
        assert_int_equal(memo_find_in_order(&cache, words, kind), expected);
        hits += expected != 0;
        if (expected)
            continue;
        uint32_t words_before = cache.node_words;
        memo_add(&cache, words, kind, &trace, site);
        if (cache.node_words <= words_before) // It was full, and has started again.
            memset(seen, 0, sizeof seen);
        seen[is_file][id] = true;
    }
    assert_in_range(hits, STEPS / 3, STEPS);
}

static void only_stacks_that_return_make_the_cache_large(void **state __attribute__((unused)))
{
    enum { KEYS = 20000 };
    struct memo_cache cache = {0};
    assert_true(memo_start(&cache));
    for (uint32_t site = 1; site <= KEYS; site++)
        memo_add_keyed(&cache, hash_word(site), site);
    assert_in_range(UINT64_MAX >> cache.edge_shift, 1, KEYS / 4);
    unsigned misses = 0;
    for (int round = 0; round < 10; round++) {
        misses = 0;
        for (uint32_t site = 1; site <= KEYS; site++) {
            if (memo_find_keyed(&cache, hash_word(site)))
                continue;
            memo_add_keyed(&cache, hash_word(site), site);
            misses++;
        }
    }
    assert_int_equal(misses, 0);
}

static uint32_t line;
static unsigned times_asked;

static uint64_t key_of_line(struct thread *thread __attribute__((unused)),
                            uint32_t site __attribute__((unused)))
{
    return hash_word(line);
}

static uint32_t add_line(struct thread *thread __attribute__((unused)),
                         const uintptr_t *frame __attribute__((unused)),
                         enum kind kind __attribute__((unused)), uint32_t site)
{
    times_asked++;
    return 100 * line + site;
}

static void a_runtime_is_seldom_asked_again_for_a_key(void **state __attribute__((unused)))
{
    static struct ledger_header header;
    static struct thread thread;
    static struct runtime runtime = {.continue_site = add_line, .stack_key = key_of_line};
    ledger = &header;
    process_page.phase = PHASE_MONITORED;
    assert_true(memo_start(&thread.memos));
    runtime_start(&runtime, 0, NULL);
    for (unsigned step = 0; step < STEPS; step++) {
        uint32_t site = 1 + (unsigned)rand_r(&seed) % 10;
        line = (unsigned)rand_r(&seed) % 10;
        assert_int_equal(runtime_continue_site(&thread, words, KIND_HEAP, site), 100 * line + site);
    }
    // Line zero has no key, and the cache forgets the first keys as it grows.
    assert_in_range(times_asked, 9 * 10, 2 * 9 * 10);

    line = 1;
    runtime_finalise(&runtime);
    assert_int_equal(header.runtimes[runtime.id].state, RUNTIME_FINALISING);
    assert_int_equal(runtime_continue_site(&thread, words, KIND_HEAP, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hit_is_the_same_stack),
        cmocka_unit_test(only_stacks_that_return_make_the_cache_large),
        cmocka_unit_test(a_runtime_is_seldom_asked_again_for_a_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
