// Finds the few handles that stay for good among many that come and go.
#include "judge/study.h"

#include "judge/parameters.h"

#include <math.h>

void drip_curve(const struct study *study, bool bytes, struct curve *curve)
{
    curve_of_survivors(curve, study->site->cohorts, study->site->cohort_count,
                       timeline_process(study->timeline)->tick, bytes);
}

// Where old handles do get released, survivors are a leak only if age makes them no rarer, and if
// they raise the total. The popular entries of a full cache merely displace others.
static bool outlive_the_rest(const struct study *study, const struct trend *trend, bool slowed)
{
    const struct series *series = &study->series;
    double now = series->now;
    if (trend->centre > SURVIVOR_CENTRE || trend->episodes < DOUBTFUL_EPISODES ||
        trend->from > series->rows[0].tick + LIFELONG * now)
        return false;
    double ticks = (now - trend->from) / 3;
    double expected = ticks * trend->growth / trend_ticks(trend);
    struct stretch early = series_stretch(series, now - 2 * ticks, now - ticks);
    struct stretch late = series_stretch(series, now - ticks, now);
    double noise = (double)MAX(early.fall, late.fall);
    double seen = (double)(late.floor - early.floor);
    if (MAX(seen, late.mean - early.mean) + SURVIVOR_NOISE * noise < SURVIVOR_SHOWING * expected)
        return false;
    return seen > SURVIVOR_SHOWING * expected ||
           (!slowed && trend->centre > CENTRE_EASING &&
            trend->centre + trend->centre_error < SURVIVOR_CENTRE);
}

bool drip_find(struct study *study)
{
    const struct series *series = &study->series;
    struct stretch life = series_stretch(series, 0, series->now);
    if (life.fall == 0 && life.old_released == 0)
        // Nothing was released, so the test of the floor covers this site, more exactly.
        return false;
    struct curve survivors;
    drip_curve(study, series->bytes, &survivors);
    double each =
        (double)series_level(series, series->count - 1).last / (double)last_point(series)->live;
    // The youngest survivors may just be waiting their turn. How long a turn lasts is unknown.
    for (int step = 0; study->old_age * pow(WAIT_STEP, step) <= series->now / 2.0; step++) {
        struct search search =
            steady_search(study, &survivors, study->old_age * pow(WAIT_STEP, step));
        for (struct trend trend; search_next(&search, &trend);) {
            if ((double)life.old_released * each <= FEW_DEPARTURES * trend.growth ||
                outlive_the_rest(study, &trend, search.slowed)) {
                study->trend = trend;
                return true;
            }
        }
        if (life.old_released == 0)
            break;
    }
    return false;
}
