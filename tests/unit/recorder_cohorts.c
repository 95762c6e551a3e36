// links: recorder
#include "ledger/span.h"
#include "recorder/tally/cohorts.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static GArray *settled(const struct cohort *changes, size_t count)
{
    struct balances balances = {0};
    for (size_t i = 0; i < count; i++)
        balances_add(&balances, changes[i], 10);
    GArray *cohorts = g_array_new(false, false, sizeof(struct cohort));
    balances_settle(&balances, cohorts);
    g_free(balances.items);
    return cohorts;
}

static void assert_cohort(const GArray *cohorts, guint index, struct cohort expected)
{
    const struct cohort *found = &g_array_index(cohorts, struct cohort, index);
    assert_int_equal(found->birth, expected.birth);
    assert_int_equal(found->live, expected.live);
    assert_int_equal(found->bytes, expected.bytes);
}

static void a_shortfall_is_borrowed_from_a_neighbour(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) cohorts =
        settled((struct cohort[]){{1, 5, 500}, {2, -1, -10}, {3, 4, 40}, {4, 2, 20}, {5, 0, 7}}, 5);
    assert_int_equal(cohorts->len, 3);
    assert_cohort(cohorts, 0, (struct cohort){1, 5, 500});
    assert_cohort(cohorts, 1, (struct cohort){3, 3, 30});
    assert_cohort(cohorts, 2, (struct cohort){4, 2, 27});
}

static void a_negative_total_holds_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) cohorts = settled((struct cohort[]){{1, 1, 8}, {2, -2, -16}}, 2);
    assert_int_equal(cohorts->len, 0);
}

static void totals_stay_exact_and_spans_stay_few(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    struct balances balances = {0};
    struct cohort total = {0, 1000, 1000000};
    balances_add(&balances, total, 0);
    for (uint32_t now = 1; now < 2600000; now += 1 + now / 500) {
        uint32_t birth = g_rand_int_range(random, 0, (int)now + 1);
        struct cohort change = {
            g_rand_boolean(random) ? now : span_start(birth, now, SPAN_COHORT_DETAIL),
            g_rand_int_range(random, -2, 4), g_rand_int_range(random, -90, 200)};
        balances_add(&balances, change, now);
        total.live += change.live;
        total.bytes += change.bytes;

        balances_settle(&balances, cohorts);
        struct cohort left = total;
        for (guint i = 0; i < cohorts->len; i++) {
            const struct cohort *cohort = &g_array_index(cohorts, struct cohort, i);
            assert_true(cohort->live > 0 && cohort->bytes >= 0);
            assert_true(i == 0 || cohort[-1].birth < cohort->birth);
            left.live -= cohort->live;
            left.bytes -= cohort->bytes;
        }
        assert_true(left.live == 0 && left.bytes == 0);
        assert_in_range(balances.count, 1, 170);
    }
    g_free(balances.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shortfall_is_borrowed_from_a_neighbour),
        cmocka_unit_test(a_negative_total_holds_nothing),
        cmocka_unit_test(totals_stay_exact_and_spans_stay_few),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
