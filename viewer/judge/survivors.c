// Finds a drip among handles that come and go, from the birth times of those still held.
#include "judge/growth.h"

#include "judge/search.h"

#include <math.h>

enum corroboration { CONTRADICTED, UNCLEAR, CONFIRMED };

// Survivors that pile up must raise the total, unless they merely displace others, as the popular
// entries of a full cache do.
static enum corroboration corroborate(const struct series *series, const struct trend *trend)
{
    double now = series->now;
    enum corroboration result = UNCLEAR;
    for (int parts = 3; parts <= 12; parts *= 2) {
        double ticks = (now - trend->from) / parts;
        double expected = ticks * trend->growth / trend_ticks(trend);
        struct stretch early = series_stretch(series, now - 2 * ticks, now - ticks);
        struct stretch late = series_stretch(series, now - ticks, now);
        double noise = (double)MAX(early.fall, late.fall);
        bool sparse = trend->usual_pause > ticks && parts > 3;
        double seen = (double)(late.floor - early.floor);
        if (!sparse && late.mean - early.mean + noise / 2 < expected / 3)
            return CONTRADICTED;
        if (parts == 3 && MAX(seen, late.mean - early.mean) + noise / 16 < expected / 2)
            return CONTRADICTED;
        // Independent comings and goings move a floor by about its square root.
        double chance =
            series->bytes ? 0 : MIN(noise, sqrt(MAX(0, (double)late.floor - trend->growth)));
        if (parts == 3 && seen > 0.6 * expected && seen < 1.7 * expected && expected > chance)
            result = CONFIRMED;
    }
    return result;
}

// Where old handles do get released, survivors are a leak only if age makes them no rarer.
static bool outlive_the_rest(const struct subject *subject, const struct trend *trend, bool slowed)
{
    const struct series *series = &subject->series;
    double now = series->now;

    if (trend->centre > 0.62 || trend->centre - 2.5 * trend->centre_error > 0.52)
        return false;
    bool lifelong = trend->from <= series->rows[0].tick + now / 8;
    double released =
        (double)series_stretch(series, trend->from + trend_ticks(trend) / 3, now).old_released;
    double survivors = trend->growth;
    if (series->bytes) {
        const struct history_point *last = &series->rows[series->count - 1].point;
        survivors *= (double)last->live / (double)MAX(last->bytes, 1);
    }
    bool few = released >= 3 * survivors;
    enum corroboration total = corroborate(series, trend);
    if (trend->episodes < EPISODES_IN_DOUBT)
        return total == CONFIRMED && lifelong && few && survivors >= 5;
    if (total == CONFIRMED)
        return lifelong || (few && trend->centre < 0.56);
    return total == UNCLEAR && lifelong && !slowed && trend->centre > 0.45 &&
           trend->centre + trend->centre_error < 0.58;
}

struct growth growth_of_survivors(const struct subject *subject)
{
    const struct site_facts *site = subject->site;
    const struct series *series = &subject->series;
    struct curve survivors;
    curve_of_survivors(&survivors, site->cohorts, site->cohort_count,
                       timeline_process(subject->timeline)->tick, series->bytes);
    if (survivors.count < EPISODES_ALONE)
        return (struct growth){PATTERN_EMPTY};
    struct stretch life = series_stretch(series, 0, series->now);
    if (life.fall == 0 && life.old_released == 0 && !subject->tidied)
        return (struct growth){PATTERN_EMPTY}; // The floor has told the same story more exactly.

    // The youngest survivors may just be waiting their turn. How long a turn lasts is unknown.
    double wait = timeline_process(subject->timeline)->old_after_ticks;
    while (wait <= series->now / 2.0) {
        struct search search = {&survivors, series->now - wait,
                                MAX(wait, growth_least_ticks(subject)),
                                growth_is_accidental(subject)};
        struct trend trend;
        while (search_next(&search, &trend))
            if (5 * (double)life.old_released <= trend.growth ||
                outlive_the_rest(subject, &trend, search.slowed))
                return (struct growth){PATTERN_HIDDEN, trend};
        if (life.old_released == 0)
            break;
        wait = MAX(wait * 1.4, series->now / 64.0);
    }
    return (struct growth){PATTERN_EMPTY};
}
