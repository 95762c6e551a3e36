// links: viewer
#include "judge/forecast.h"

#include "ledger/span.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LIMIT = 100000 };

// Samples once a second, thinned as the recorder thins them.
static struct forecast forecast_of(double (*used)(double), uint32_t now)
{
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct usage_point));
    for (uint32_t tick = 1; tick <= now; tick++) {
        tick = span_start(tick, now, 4) + (1U << span_level(tick, now, 4)) - 1;
        struct usage_point point = {tick, used(tick)};
        g_array_append_val(points, point);
    }
    return forecast_exhaustion((struct usage_point *)points->data, points->len, LIMIT);
}

static double line(double s)
{
    return 1000 + 10 * s;
}

static double sawtooth(double s)
{
    return 1000 + 100 * fmod(s, 17);
}

static double rising_sawtooth(double s)
{
    return sawtooth(s) + 40 * s;
}

static double stairs(double s)
{
    return 1000 + 400 * floor(s / 40);
}

static double late_line(double s)
{
    return line(fmax(0, s - 700));
}

static double plateau(double s)
{
    return line(fmin(s, 150));
}

static double one_step(double s)
{
    return s < 180 ? 1000 : 50000;
}

static double noise(double s)
{
    (void)s;
    return g_random_double_range(1000, 2000);
}

static void assert_forecast(double (*used)(double), uint32_t now, double per_s, double tolerance)
{
    struct forecast forecast = forecast_of(used, now);
    assert_true(forecast.growing);
    assert_float_equal(forecast.growth_per_hour / 3600, per_s, per_s * tolerance);
    double left_s = (LIMIT - used(now)) / per_s;
    assert_float_equal(forecast.exhausted_in_s, left_s, left_s * tolerance);
}

static void growth_gives_a_time(void **state)
{
    (void)state;
    for (uint32_t now = 16; now < 5000; now += now / 4)
        assert_forecast(line, now, 10, 0.001);
    assert_forecast(late_line, 1000, 10, 0.001);
    for (uint32_t now = 200; now < 260; now++) {
        assert_forecast(rising_sawtooth, now, 40, 0.25);
        assert_forecast(stairs, now, 10, 0.3);
    }
}

static void what_is_not_growing_gives_none(void **state)
{
    (void)state;
    assert_false(forecast_of(line, 3).growing);
    for (uint32_t now = 170; now < 400; now++) {
        assert_false(forecast_of(sawtooth, now).growing);
        assert_false(forecast_of(plateau, now).growing);
        assert_false(forecast_of(one_step, now).growing);
    }
    g_random_set_seed(1);
    int alarms = 0;
    for (int trial = 0; trial < 1000; trial++)
        alarms += forecast_of(noise, 200).growing;
    assert_in_range(alarms, 0, 5);
}

static void past_the_limit_no_time_is_left(void **state)
{
    (void)state;
    struct forecast forecast = forecast_of(line, LIMIT);
    assert_true(forecast.growing);
    assert_float_equal(forecast.exhausted_in_s, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growth_gives_a_time),
        cmocka_unit_test(what_is_not_growing_gives_none),
        cmocka_unit_test(past_the_limit_no_time_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
