// links: viewer tests/corpus/actor.c tests/corpus/simulate.c
// links: tests/corpus/basic.c tests/corpus/varied.c
// links: tests/corpus/uneven.c tests/corpus/held_out.c
#include "../corpus/simulate.h"

#include "judge/explain.h"
#include "ledger/span.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { MONTH = 30 * 86400, BLOCK_BYTES = 1000 };

// A site that releases its newest first, so that a count for each tick describes it fully.
struct story {
    int64_t (*live)(uint32_t tick);
    struct process_facts process;
    uint32_t idle_from;      // The process allocates nothing after this tick; 0 if it never idles.
    int64_t work_per_handle; // If set, the process allocates in step with the site.
    int64_t bytes_beside;    // What else the process holds.
    struct site_facts site;  // All but its history.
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
        struct timeline_sample sample = {
            last, (int64_t)last * G_USEC_PER_SEC,
            100L * (story->idle_from ? MIN(last, story->idle_from) : last)};
        if (story->work_per_handle)
            sample.allocations = live * story->work_per_handle;
        sample.held[RESOURCE_MEMORY] = story->bytes_beside + peak * BLOCK_BYTES;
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
    struct site_facts site = story->site;
    site.past = (struct site_past){.kind = site.past.kind ?: KIND_HEAP,
                                   .history = (struct history_row *)rows->data,
                                   .history_count = rows->len,
                                   .cohorts = (struct cohort *)cohorts->data,
                                   .cohort_count = cohorts->len,
                                   .estimated = site.past.estimated,
                                   .acquired = story->live(now)};
    struct judgement judgement = judge_site(timeline, &site);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    judgement_explain(&judgement, timeline, builder);
    g_auto(GStrv) sentences = g_strv_builder_end(builder);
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

static int64_t ten_steps(uint32_t tick)
{
    return 1000L * (tick / 20);
}

static void a_drip_is_a_leak_with_its_rate(void **state)
{
    (void)state;
    assert_int_equal(verdict_at(drip, 10), VERDICT_UNDECIDED);
    assert_int_equal(verdict_at(drip, 24), VERDICT_GROWING);
    for (uint32_t tick = 30; tick < MONTH; tick += tick / 3) {
        struct story story = {drip, {tick}};
        struct judgement judgement = tell(&story);
        assert_int_equal(judgement.verdict, VERDICT_LEAK);
        assert_float_equal(judgement.evidence.growth.per_hour, 7200, 10);
        assert_float_equal(judgement.evidence.growth.bytes_per_hour, 7200 * BLOCK_BYTES, 10000);
        assert_non_null(strstr(story.evidence, "cache that has never evicted"));
    }
}

static void growth_becomes_a_leak_when_it_said_to_look_again(void **state)
{
    (void)state;
    struct story story = {drip, {200}, .bytes_beside = 90000000};
    struct judgement judgement = tell(&story);
    assert_int_equal(judgement.verdict, VERDICT_GROWING);
    assert_true(judgement_doubt(&judgement) < 1);
    struct timeline *timeline = timeline_new(&(struct process_facts){200, G_USEC_PER_SEC, 15});
    double due = 200 + judgement_wait_s(&judgement, timeline);
    timeline_free(timeline);
    story.process.tick = (uint32_t)(0.95 * due);
    assert_int_equal(tell(&story).verdict, VERDICT_GROWING);
    story.process.tick = (uint32_t)(1.05 * due);
    assert_int_equal(tell(&story).verdict, VERDICT_LEAK);
}

static void a_small_share_has_weight_near_a_limit(void **state)
{
    (void)state;
    struct story story = {drip, {2000}, .bytes_beside = 900000000};
    story.process.supplies[RESOURCE_MEMORY] = (struct supply){904000000, 2000000000};
    assert_int_equal(tell(&story).verdict, VERDICT_GROWING);
    story.process.supplies[RESOURCE_MEMORY].limit = 920000000;
    assert_int_equal(tell(&story).verdict, VERDICT_LEAK);
}

static void a_runtimes_pages_and_a_few_samples_prove_nothing(void **state)
{
    (void)state;
    struct judgement pages =
        tell(&(struct story){drip, {200}, .site = {{KIND_MMAP}, .provenance = CODE_COLLECTOR}});
    assert_int_equal(pages.verdict, VERDICT_GROWING);
    assert_true(judgement_doubt(&pages) >= 1);
    assert_int_equal(verdict_at(ten_steps, 200), VERDICT_LEAK);
    assert_int_equal(tell(&(struct story){ten_steps, {200}, .site.past.estimated = true}).verdict,
                     VERDICT_GROWING);
}

static enum reason reason_for_loss(int64_t (*live)(uint32_t), enum provenance provenance,
                                   struct loss_facts loss)
{
    struct site_facts site = {.loss = loss, .provenance = provenance};
    return tell(&(struct story){live, {100}, .bytes_beside = 1 << 30, .site = site}).reason;
}

static void a_block_lost_once_is_a_leak_only_in_the_users_program(void **state)
{
    (void)state;
    assert_int_equal(verdict_at(table, 10), VERDICT_UNDECIDED);
    assert_int_equal(verdict_at(table, MONTH), VERDICT_BOUNDED);
    struct loss_facts once = {{1, 8}, .confirmed = 1, .births = 1};
    assert_int_equal(reason_for_loss(table, CODE_OWN, once), REASON_LOST);
    assert_int_equal(reason_for_loss(table, CODE_DISTRIBUTION, once), REASON_LOST_ONCE);
    once.automatic = true;
    assert_int_equal(reason_for_loss(table, CODE_OWN, once), REASON_LOST_ONCE);
}

static void blocks_that_keep_being_lost_are_proof_unless_they_turn_up(void **state)
{
    (void)state;
    struct loss_facts loss = {{40, 320}, 20, 20, .births = 20, .rose = true, .automatic = true};
    assert_int_equal(reason_for_loss(drip, CODE_DISTRIBUTION, loss), REASON_KEEPS_LOSING);
    loss.refuted = 30;
    assert_int_equal(reason_for_loss(drip, CODE_OWN, loss), REASON_STEADY);
    struct loss_facts dropped = {{200, 1600}, 0, 200, .births = 50, .at_exit = true};
    assert_int_equal(reason_for_loss(drip, CODE_DISTRIBUTION, dropped), REASON_KEEPS_LOSING);
    dropped.older_than_scan_before = true;
    assert_int_equal(reason_for_loss(drip, CODE_DISTRIBUTION, dropped), REASON_STEADY);
}

static void handles_pile_up_unless_they_are_a_cache_or_in_use(void **state)
{
    (void)state;
    struct story story = {drip, {25}, .site = {{KIND_STATEMENT}, .pile.copies = 50}};
    assert_int_equal(tell(&story).reason, REASON_PILE);
    story.site.pile.connections = 50;
    assert_int_equal(tell(&story).verdict, VERDICT_GROWING);
    story.site.pile = (struct pile_facts){.copies = 1};
    assert_int_equal(tell(&story).verdict, VERDICT_GROWING);
    story.site.past.kind = KIND_SOCKET;
    assert_int_equal(tell(&story).reason, REASON_PILE);
    story.site.pile.in_use = true;
    assert_int_equal(tell(&story).verdict, VERDICT_GROWING);
}

static void a_hoard_is_a_leak_however_it_slowed_or_stopped(void **state)
{
    (void)state;
    struct site_facts site = {{KIND_STATEMENT}, .pile.copies = 300};
    assert_int_equal(tell(&(struct story){full_at_150, {900}, .site = site}).reason, REASON_HOARD);
    assert_int_equal(tell(&(struct story){square_root, {200}, .site = site}).reason, REASON_HOARD);
    assert_int_equal(tell(&(struct story){table, {200}, .site = site}).verdict, VERDICT_BOUNDED);
}

static void a_plateau_under_work_withdraws_a_verdict_once(void **state)
{
    (void)state;
    int changes = 0;
    for (uint32_t tick = 31; tick < 400; tick++)
        changes += (verdict_at(full_at_150, tick) == VERDICT_LEAK) !=
                   (verdict_at(full_at_150, tick - 1) == VERDICT_LEAK);
    assert_int_equal(changes, 1);
    assert_int_equal(verdict_at(full_at_150, 170), VERDICT_LEAK);
    assert_int_equal(verdict_at(full_at_150, 220), VERDICT_BOUNDED);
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
    assert_float_equal(judgement.evidence.growth.per_hour, 60, 1);
}

static void a_tidy_shutdown_hides_nothing(void **state)
{
    (void)state;
    struct judgement judgement =
        tell(&(struct story){freed_at_200, {200, .ending = ENDING_ORDERLY}});
    assert_int_equal(judgement.verdict, VERDICT_LEAK);
    assert_true(judgement.evidence.growth.freed_at_exit);
    assert_int_equal(judgement.evidence.growth.held.live, drip(199));
    judgement = tell(&(struct story){freed_at_200, {240, .ending = ENDING_ORDERLY}});
    assert_int_equal(judgement.verdict, VERDICT_BOUNDED);
    judgement = tell(&(struct story){last_phase, {200, .ending = ENDING_ORDERLY}});
    assert_string_equal(judgement.pattern, "last phase");
}

static void an_idle_process_has_not_levelled_off(void **state)
{
    (void)state;
    assert_int_equal(tell(&(struct story){full_at_150, {200}, 150}).verdict, VERDICT_LEAK);
    assert_int_equal(tell(&(struct story){full_at_150, {900}, 150}).verdict, VERDICT_LEAK);
    // If that growth was all it ever did, it may have been loading its data.
    struct judgement loaded = tell(&(struct story){full_at_150, {900}, .work_per_handle = 2});
    assert_string_equal(loaded.pattern, "paused");
    assert_true(judgement_doubt(&loaded) >= 1);
}

static void nor_has_one_that_is_out_of_descriptors(void **state)
{
    (void)state;
    struct story story = {full_at_150, {400}, .site.past.kind = KIND_SOCKET};
    story.process.supplies[RESOURCE_DESCRIPTORS] = (struct supply){310, 310, true};
    assert_int_equal(tell(&story).reason, REASON_RAN_OUT);
    story.process.tick = MONTH; // By now its history no longer shows how it grew.
    assert_int_equal(tell(&story).verdict, VERDICT_SUSPECT);
    story.site.past.kind = KIND_HEAP;
    assert_int_equal(tell(&story).verdict, VERDICT_BOUNDED);
}

static void an_early_kill_is_proof_for_what_was_growing(void **state)
{
    (void)state;
    struct process_facts killed = {8, .ending = ENDING_KILLED};
    killed.supplies[RESOURCE_MEMORY] = (struct supply){20000, 20000, true};
    assert_int_equal(tell(&(struct story){drip, killed}).reason, REASON_RAN_OUT);
    assert_int_equal(tell(&(struct story){table, killed}).verdict, VERDICT_SUSPECT);
    killed.supplies[RESOURCE_MEMORY] = (struct supply){2000000, 2000000, true};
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

// `outcomes` counts by whether a site leaks, and then by whether it was seen to grow steadily.
static void play_set(const char *set, int outcomes[2][2])
{
    int count;
    const struct behaviour *behaviours = behaviours_named(set, &count);
    for (int i = 0; i < count; i++) {
        for (int seed = 0; seed < 100; seed++) {
            struct actor actor = actor_new(&behaviours[i], i, seed, 190 + seed % 23);
            actor.scarce = !behaviours[i].heap_only && seed % 5 == 0;
            outcomes[behaviours[i].leaks][shape_is_steady(simulate(&actor, seed % 3 == 0).shape)]++;
        }
    }
}

static void the_simulated_corpus_meets_its_targets(void **state)
{
    (void)state;
    int outcomes[2][2] = {0};
    play_set("basic", outcomes);
    play_set("varied", outcomes);
    play_set("uneven", outcomes);
    int found = outcomes[true][true];
    assert_in_range(1000 * found / MAX(1, found + outcomes[false][true]), 970, 1000);
    assert_in_range(1000 * found / MAX(1, found + outcomes[true][false]), 950, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drip_is_a_leak_with_its_rate),
        cmocka_unit_test(growth_becomes_a_leak_when_it_said_to_look_again),
        cmocka_unit_test(a_small_share_has_weight_near_a_limit),
        cmocka_unit_test(a_runtimes_pages_and_a_few_samples_prove_nothing),
        cmocka_unit_test(a_block_lost_once_is_a_leak_only_in_the_users_program),
        cmocka_unit_test(blocks_that_keep_being_lost_are_proof_unless_they_turn_up),
        cmocka_unit_test(handles_pile_up_unless_they_are_a_cache_or_in_use),
        cmocka_unit_test(a_hoard_is_a_leak_however_it_slowed_or_stopped),
        cmocka_unit_test(a_plateau_under_work_withdraws_a_verdict_once),
        cmocka_unit_test(a_slowing_cache_is_never_a_leak),
        cmocka_unit_test(a_leak_may_slow_with_its_process),
        cmocka_unit_test(a_late_onset_is_found_in_a_month),
        cmocka_unit_test(a_tidy_shutdown_hides_nothing),
        cmocka_unit_test(an_idle_process_has_not_levelled_off),
        cmocka_unit_test(nor_has_one_that_is_out_of_descriptors),
        cmocka_unit_test(an_early_kill_is_proof_for_what_was_growing),
        cmocka_unit_test(histories_add_up_across_missing_rows),
        cmocka_unit_test(the_simulated_corpus_meets_its_targets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
