// links: viewer tests/corpus/actor.c tests/corpus/simulate.c
// links: tests/corpus/basic.c tests/corpus/varied.c
// links: tests/corpus/uneven.c tests/corpus/held_out.c
#include "../corpus/simulate.h"

#include "ledger/span.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { MONTH = 30 * 86400, BLOCK_BYTES = 100 };

// A site that releases its newest first, so that a count for each tick describes it fully.
struct story {
    int64_t (*live)(uint32_t tick);
    struct process_facts process;
    uint32_t idle_from;      // The process allocates nothing after this tick; 0 if it never idles.
    int64_t work_per_handle; // If set, the process allocates in step with the site.
    enum kind kind;
    int64_t lost;
    char *evidence;
};

static struct judgement tell(struct story *story)
{
    uint32_t now = story->process.tick;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct history_row));
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct timeline_sample));
    for (uint32_t first = 1, last; first <= now; first = last + 1) {
        last = span_start(first, now, 4) + (1U << span_level(first, now, 4)) - 1;
        int64_t live = story->live(last);
        int64_t floor = MIN(live, story->live(first));
        int64_t peak = MAX(live, story->live(first));
        int64_t old = last > 15 ? MIN(live, story->live(last - 15)) : 0;
        struct history_row row = {first,
                                  last,
                                  {0, live, live * BLOCK_BYTES, old, old * BLOCK_BYTES, floor,
                                   floor * BLOCK_BYTES, peak, peak * BLOCK_BYTES}};
        g_array_append_val(rows, row);
        struct timeline_sample sample = {last, (int64_t)last * G_USEC_PER_SEC,
                                         story->idle_from ? MIN(last, story->idle_from) : last};
        if (story->work_per_handle)
            sample.allocations = live * story->work_per_handle;
        g_array_append_val(samples, sample);
    }
    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    int64_t born = 0;
    for (uint32_t birth = 0, next; birth < now; birth = next) {
        next = birth + (1U << span_level(birth, now, SPAN_COHORT_DETAIL));
        int64_t live = MIN(story->live(next), story->live(now)) - born;
        cohorts_add(cohorts, &(struct cohort){birth, live, live * BLOCK_BYTES}, live > 0);
        born += MAX(live, 0);
    }

    story->process.tick_us = G_USEC_PER_SEC;
    story->process.old_after_ticks = 15;
    story->process.samples = (struct timeline_sample *)samples->data;
    story->process.sample_count = samples->len;
    struct timeline *timeline = timeline_new(&story->process);
    struct site_facts site = {.kind = story->kind ? story->kind : KIND_HEAP,
                              .history = (struct history_row *)rows->data,
                              .history_count = rows->len,
                              .cohorts = (struct cohort *)cohorts->data,
                              .cohort_count = cohorts->len,
                              .acquired = story->live(now),
                              .lost = story->lost};
    struct judgement judgement = judge_site(timeline, &site);
    g_auto(GStrv) sentences = judgement_explain(&judgement, timeline, &site);
    static char evidence[1000];
    g_autofree char *joined = g_strjoinv(" ", sentences);
    g_strlcpy(evidence, joined, sizeof evidence);
    story->evidence = evidence;
    timeline_free(timeline);
    return judgement;
}

static enum verdict verdict_at(int64_t (*live)(uint32_t), uint32_t tick)
{
    return tell(&(struct story){live, {tick}}).verdict;
}

static int64_t table(uint32_t tick)
{
    return tick ? 500 : 0;
}

static int64_t drip(uint32_t tick)
{
    return 2 * (int64_t)tick;
}

static int64_t full_at_150(uint32_t tick)
{
    return drip(MIN(tick, 150));
}

static int64_t freed_at_200(uint32_t tick)
{
    return tick < 200 ? drip(tick) : 0;
}

static int64_t last_phase(uint32_t tick)
{
    return tick > 150 && tick < 200 ? drip(tick - 150) : 0;
}

static int64_t ever_slower(uint32_t tick)
{
    return (int64_t)(1000 * log(1 + tick / 80.0));
}

static int64_t square_root(uint32_t tick)
{
    return (int64_t)(100 * sqrt(tick));
}

static int64_t drip_in_the_last_day(uint32_t tick)
{
    return table(tick) + (tick > MONTH - 86400 ? (tick - (MONTH - 86400)) / 60 : 0);
}

static void a_drip_is_a_leak_with_its_rate(void **state)
{
    (void)state;
    assert_int_equal(verdict_at(drip, 10), VERDICT_UNDECIDED);
    assert_int_equal(verdict_at(drip, 20), VERDICT_UNDECIDED);
    for (uint32_t tick = 30; tick < MONTH; tick += tick / 3) {
        struct story story = {drip, {tick}};
        struct judgement judgement = tell(&story);
        assert_int_equal(judgement.verdict, VERDICT_LEAK);
        assert_float_equal(judgement.growth_per_hour, 7200, 10);
        assert_float_equal(judgement.growth_bytes_per_hour, 7200 * BLOCK_BYTES, 1000);
        assert_non_null(strstr(story.evidence, "cache that has never evicted"));
    }
}

static void a_table_is_bounded_unless_lost(void **state)
{
    (void)state;
    assert_int_equal(verdict_at(table, 10), VERDICT_UNDECIDED);
    assert_int_equal(verdict_at(table, 30), VERDICT_BOUNDED);
    assert_int_equal(verdict_at(table, MONTH), VERDICT_BOUNDED);
    struct story story = {table, {10}, .lost = 3};
    assert_int_equal(tell(&story).verdict, VERDICT_LEAK);
    assert_string_equal(story.evidence, "The last scan found no pointer to 3 blocks.");
}

static void a_verdict_is_withdrawn(void **state)
{
    (void)state;
    assert_int_equal(verdict_at(full_at_150, 150), VERDICT_LEAK);
    assert_int_equal(verdict_at(full_at_150, 180), VERDICT_BOUNDED);
    assert_int_equal(verdict_at(freed_at_200, 201), VERDICT_BOUNDED);
}

static void a_slowing_cache_is_never_a_leak(void **state)
{
    (void)state;
    for (uint32_t tick = 20; tick < MONTH; tick += tick / 7)
        assert_int_not_equal(verdict_at(square_root, tick), VERDICT_LEAK);
}

static void a_leak_may_slow_with_its_process(void **state)
{
    (void)state;
    assert_int_not_equal(verdict_at(ever_slower, 200), VERDICT_LEAK);
    struct story story = {ever_slower, {200}, .work_per_handle = 100};
    assert_int_equal(tell(&story).verdict, VERDICT_LEAK);
    story.work_per_handle = 3;
    assert_int_not_equal(tell(&story).verdict, VERDICT_LEAK);
}

static void a_late_onset_is_found_in_a_month(void **state)
{
    (void)state;
    struct judgement judgement = tell(&(struct story){drip_in_the_last_day, {MONTH}});
    assert_int_equal(judgement.verdict, VERDICT_LEAK);
    assert_float_equal(judgement.growth_per_hour, 60, 1);
}

static void a_tidy_shutdown_hides_nothing(void **state)
{
    (void)state;
    struct judgement judgement =
        tell(&(struct story){freed_at_200, {200, .ending = ENDING_ORDERLY}});
    assert_int_equal(judgement.verdict, VERDICT_LEAK);
    assert_true(judgement.freed_at_exit);
    assert_int_equal(judgement.held, drip(199));
    judgement = tell(&(struct story){freed_at_200, {240, .ending = ENDING_ORDERLY}});
    assert_int_equal(judgement.verdict, VERDICT_BOUNDED);
    judgement = tell(&(struct story){last_phase, {200, .ending = ENDING_ORDERLY}});
    assert_int_equal(judgement.pattern, PATTERN_LAST_PHASE);
}

static void an_idle_process_has_not_levelled_off(void **state)
{
    (void)state;
    assert_int_equal(tell(&(struct story){full_at_150, {200}, 150}).verdict, VERDICT_LEAK);
    assert_int_equal(tell(&(struct story){full_at_150, {900}, 150}).pattern, PATTERN_PAUSED);
}

static void nor_has_one_that_is_out_of_descriptors(void **state)
{
    (void)state;
    struct story story = {full_at_150, {400, .descriptors_exhausted = 310}, .kind = KIND_SOCKET};
    assert_int_equal(tell(&story).verdict, VERDICT_LEAK);
    story.process.tick = MONTH; // By now its history no longer shows how it grew.
    assert_int_equal(tell(&story).verdict, VERDICT_SUSPECT);
    story.kind = KIND_HEAP;
    assert_int_equal(tell(&story).verdict, VERDICT_BOUNDED);
}

static void an_early_kill_still_has_a_suspect(void **state)
{
    (void)state;
    struct process_facts killed = {8, .ending = ENDING_KILLED, .memory_exhausted = 2000};
    assert_int_equal(tell(&(struct story){drip, killed}).verdict, VERDICT_SUSPECT);
    killed.memory_exhausted = 200000;
    assert_int_equal(tell(&(struct story){drip, killed}).verdict, VERDICT_UNDECIDED);
}

static void histories_add_up_across_missing_rows(void **state)
{
    (void)state;
    struct history_row a[] = {{1, 1, {.live = 5, .floor = 2, .old_released = 1}}, {9, 9, {0}}};
    struct history_row b[] = {{4, 4, {.live = 3, .floor = 3}}};
    g_autoptr(GArray) sum = g_array_new(false, false, sizeof(struct history_row));
    history_add(sum, a, 2);
    history_add(sum, b, 1);
    const struct history_row *rows = (struct history_row *)sum->data;
    assert_int_equal(sum->len, 3);
    assert_int_equal(rows[1].point.floor, 8);
    assert_int_equal(rows[1].point.old_released, 0);
    assert_int_equal(rows[2].point.live, 3);
}

static void assert_set_meets_the_targets(const char *set)
{
    int count;
    const struct behaviour *behaviours = behaviours_named(set, &count);
    int outcomes[2][2] = {0};
    for (int i = 0; i < count; i++) {
        for (int seed = 0; seed < 100; seed++) {
            struct actor actor = actor_new(&behaviours[i], i, seed, 190 + seed % 23);
            actor.scarce = !behaviours[i].heap_only && seed % 5 == 0;
            outcomes[behaviours[i].leaks]
                    [simulate(&actor, seed % 3 == 0).verdict == VERDICT_LEAK]++;
        }
    }
    int found = outcomes[true][true];
    assert_in_range(1000 * found / MAX(1, found + outcomes[false][true]), 970, 1000);
    assert_in_range(1000 * found / MAX(1, found + outcomes[true][false]), 950, 1000);
}

static void the_simulated_corpus_meets_its_targets(void **state)
{
    (void)state;
    assert_set_meets_the_targets("basic");
    assert_set_meets_the_targets("varied");
    assert_set_meets_the_targets("uneven");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drip_is_a_leak_with_its_rate),
        cmocka_unit_test(a_table_is_bounded_unless_lost),
        cmocka_unit_test(a_verdict_is_withdrawn),
        cmocka_unit_test(a_slowing_cache_is_never_a_leak),
        cmocka_unit_test(a_leak_may_slow_with_its_process),
        cmocka_unit_test(a_late_onset_is_found_in_a_month),
        cmocka_unit_test(a_tidy_shutdown_hides_nothing),
        cmocka_unit_test(an_idle_process_has_not_levelled_off),
        cmocka_unit_test(nor_has_one_that_is_out_of_descriptors),
        cmocka_unit_test(an_early_kill_still_has_a_suspect),
        cmocka_unit_test(histories_add_up_across_missing_rows),
        cmocka_unit_test(the_simulated_corpus_meets_its_targets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
