// links: viewer
#include "model/history_store.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 12, SITES = 3000 };

// Row N has a point for every site whose number N * N + 1 divides.
static bool has_point(uint32_t row, uint32_t site)
{
    return site % (row * row + 1) == 0;
}

static struct history_store *filled_store(void)
{
    struct history_store *store = history_store_new();
    g_autoptr(GByteArray) blob = g_byte_array_new();
    for (uint32_t row = 0; row < ROWS; row++) {
        g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct history_point));
        for (uint32_t site = 0; site < SITES; site++)
            if (has_point(row, site))
                g_array_append_vals(points, &(struct history_point){site, site + row}, 1);
        history_points_pack(blob, (struct history_point *)points->data, points->len);
        history_store_add(store, row, row, blob->data, blob->len);
    }
    return store;
}

static void reads_any_site_in_any_order(G_GNUC_UNUSED void **state)
{
    struct history_store *store = filled_store();
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    uint32_t site = 0;
    for (int round = 0; round < 20000; round++) {
        site = round % 4 ? site + g_rand_int_range(chance, 0, 3)
                         : (uint32_t)g_rand_int_range(chance, 0, SITES + 50);
        size_t count = 0;
        const struct history_row *rows = history_store_read(store, site, &count);
        size_t expected = 0;
        for (uint32_t row = 0; row < ROWS && site < SITES; row++) {
            if (!has_point(row, site))
                continue;
            assert_true(expected < count);
            assert_int_equal(rows[expected].tick, row);
            assert_int_equal(rows[expected++].point.live, site + row);
        }
        assert_int_equal(count, expected);
    }
    assert_false(history_store_damaged(store));
    history_store_free(store);
}

static void notices_a_cut_row(G_GNUC_UNUSED void **state)
{
    struct history_store *store = history_store_new();
    history_store_add(store, 1, 1, "\2\2\2", 3);
    assert_true(history_store_damaged(store));
    history_store_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_any_site_in_any_order),
        cmocka_unit_test(notices_a_cut_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
