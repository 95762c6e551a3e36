// links: recorder
#include "recorder/store/history.h"
#include "recorder/store/writers.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MONTH_TICKS = 30 * 24 * 3600 };

static int open_store(void **state)
{
    struct store *store = *state = g_new0(struct store, 1);
    close(g_file_open_tmp(NULL, &store->path, NULL));
    store->recording = recording_open(store->path, RECORDING_CREATE, NULL);
    sql_script(store->recording, "BEGIN");
    return 0;
}

static int remove_store(void **state)
{
    g_autofree struct store *store = *state;
    sql_script(store->recording, "ROLLBACK");
    bool written = recording_check(store->recording, NULL);
    recording_close(store->recording);
    unlink(store->path);
    g_free(store->path);
    return !written;
}

static void add_change(struct history_span *span, uint32_t site, int64_t from, int64_t to,
                       int64_t size)
{
    struct history_point point = {site, to,        to * size, to / 2,    to / 2 * size,
                                  to,   to * size, to,        to * size, 1};
    history_span_add(span, &point, &(struct cohort){site, from, from * size});
}

enum { SITES = 12, TICKS = 3000 };

static void check_row(sqlite3_stmt *row, int64_t held[][SITES], int64_t *carried)
{
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct history_point));
    const void *blob = sqlite3_column_blob(row, 2);
    assert_true(history_points_unpack(blob, sqlite3_column_bytes(row, 2), points));
    struct history_point told[SITES];
    for (uint32_t site = 0; site < SITES; site++)
        told[site] = (struct history_point){
            .live = carried[site], .floor = carried[site], .peak = carried[site]};
    for (guint i = 0; i < points->len; i++)
        told[g_array_index(points, struct history_point, i).site] =
            g_array_index(points, struct history_point, i);
    int last = sqlite3_column_int(row, 1);
    for (uint32_t site = 0; site < SITES; site++) {
        struct history_point truth = {.floor = INT64_MAX};
        for (int tick = sqlite3_column_int(row, 0); tick <= last; tick++) {
            truth.floor = MIN(truth.floor, held[tick][site]);
            truth.peak = MAX(truth.peak, held[tick][site]);
            truth.old_released += held[tick][site] != held[tick - 1][site];
        }
        assert_int_equal(carried[site] = told[site].live, held[last][site]);
        assert_int_equal(told[site].floor, truth.floor);
        assert_int_equal(told[site].peak, truth.peak);
        assert_int_equal(told[site].old_released, truth.old_released);
    }
}

static void thinning_keeps_exact_floors_and_peaks(void **state)
{
    struct store *store = *state;
    static int64_t held[TICKS + 1][SITES];
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct process process = {.stored = &(struct stored_process){.row = 1}};
    for (process.tick = 1; process.tick <= TICKS; process.tick++) {
        g_auto(HistorySpan) span = history_span_new(process.tick);
        for (int site = 0; site < SITES; site++) {
            int64_t before = held[process.tick - 1][site];
            bool changes = g_rand_int_range(random, 0, 2 + site * site) == 0;
            int64_t now = held[process.tick][site] =
                changes ? g_rand_int_range(random, 0, 1000) : before;
            if (now != before)
                add_change(&span, site, before, now, 8);
        }
        history_insert(store->recording, process.stored->row, &span);
        thin_process(store, &process);
    }
    int64_t carried[SITES] = {0};
    sqlite3_stmt *row =
        sql_query(store->recording, "SELECT first_tick, tick, points FROM history ORDER BY tick");
    int rows = 0;
    for (; sql_next(store->recording, row); rows++)
        check_row(row, held, carried);
    assert_in_range(rows, 100, 170);
}

static int64_t recording_bytes(struct store *store)
{
    sql_script(store->recording, "PRAGMA incremental_vacuum");
    return sql_number(store->recording,
                      "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
}

// Every site changes in every row. Ticks that would end up merged anyway are left out.
static int64_t simulate(struct store *store, int64_t row, uint32_t ticks, uint32_t sites)
{
    struct process process = {.stored = &(struct stored_process){.row = row}};
    int64_t before = recording_bytes(store);
    for (uint32_t last = 0; last < ticks; last = process.tick) {
        process.tick = last + 1 + (ticks - last) / 40;
        g_auto(HistorySpan) span = history_span_new(process.tick);
        for (uint32_t site = 1; site <= sites; site++)
            add_change(&span, site, last / 100 + last * site % 97,
                       process.tick / 100 + process.tick * site % 97, 16 + site % 500);
        history_insert(store->recording, row, &span);
        thin_process(store, &process);
    }
    return recording_bytes(store) - before;
}

// Each has a deep stack, and a cohort in every span.
static void add_sites(struct store *store, uint32_t sites)
{
    g_autoptr(GByteArray) blob = g_byte_array_new();
    struct balances balances = {0};
    for (uint32_t birth = 0; birth < MONTH_TICKS; birth += 1 + (MONTH_TICKS - birth) / 40)
        balances_add(&balances, (struct cohort){birth, 300, 300000}, MONTH_TICKS);
    cohorts_pack(blob, balances.items, balances.count);
    g_free(balances.items);
    for (uint32_t site = 1; site <= sites; site++) {
        sql_run(store->recording, "INSERT INTO stack VALUES (?, hex(zeroblob(160)), 0, 1, 0)",
                sql_int(site));
        sql_run(store->recording,
                "INSERT INTO site VALUES (1, ?1, 'heap', ?1, NULL, 'seen', 0, NULL,"
                " ?2, ?2, ?2, ?2, 0, ?2, ?2, ?2, ?2, ?2, ?3)",
                sql_int(site), sql_int(1 << 30), sql_blob(blob));
    }
}

static void a_month_of_ten_thousand_sites_stays_small(void **state)
{
    add_sites(*state, 10000);
    simulate(*state, 1, MONTH_TICKS, 10000);
    print_message("a month takes %ld bytes\n", recording_bytes(*state));
    assert_in_range(recording_bytes(*state), 1000000, 100000000);
}

static void ten_times_the_ticks_is_less_than_twice_the_history(void **state)
{
    int64_t shorter = simulate(*state, 1, 1000, 1500);
    for (uint32_t ticks = 10000; ticks <= 100000; ticks *= 10) {
        int64_t longer = simulate(*state, ticks, ticks, 1500);
        assert_in_range(longer, shorter, 2 * shorter);
        shorter = longer;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(thinning_keeps_exact_floors_and_peaks, open_store,
                                        remove_store),
        cmocka_unit_test_setup_teardown(a_month_of_ten_thousand_sites_stays_small, open_store,
                                        remove_store),
        cmocka_unit_test_setup_teardown(ten_times_the_ticks_is_less_than_twice_the_history,
                                        open_store, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
