#include "judge/search.h"

#include <math.h>

// A rate that changes by this factor at once has not tailed off: one cause gave way to another.
enum { CLIFF = 6 };

// Each window tried is this much shorter than the last.
static const double WINDOW_STEP = 0.88;

// Centres of growth: of a rate that falls by a third across the window, and to a tenth.
static const double CENTRE_EASING = 0.465;
static const double CENTRE_FADING = 0.32;

static bool slowing(const struct search *search, const struct trend *trend)
{
    // The scatter of a few accidents can be small by luck, but their mean is no surer for that.
    double error = MAX(trend->centre_error, 1 / sqrt(12.0 * trend->episodes));
    if (search->by_chance && trend->centre + 2.8 * error > 0.5)
        return false;
    return trend->centre < CENTRE_FADING ||
           (trend->centre < CENTRE_EASING && trend->centre + 2.5 * trend->centre_error < 0.5);
}

// A burst at the outset widens the error, and could hide a slowdown behind it.
static bool slowing_after_outset(const struct search *search, size_t first,
                                 const struct trend *trend)
{
    const struct curve *curve = search->curve;
    if (trend->centre >= CENTRE_EASING || trend->episodes < 2 * EPISODES_IN_DOUBT)
        return false;
    while (first + 1 < curve->count &&
           curve->rises[first].from < trend->from + trend_ticks(trend) / 12)
        first++;
    struct trend rest = curve_trend(curve, first, trend->to);
    return slowing(search, &rest);
}

static bool overdue(const struct search *search, const struct trend *trend)
{
    double pause = trend->to - trend->last_rise;
    // One wait in 150 is five times the mean.
    if (search->by_chance &&
        pause < MIN(5.0 / trend->episodes, 0.5) * (trend->last_rise - trend->from))
        return false;
    return trend->faded || pause > MAX(trend->usual_pause, MAX(trend_ticks(trend) / 16, 4)) ||
           pause > 0.55 * trend_ticks(trend);
}

// The tail of any slowdown looks steady if it is short enough. It counts as a new regime only if
// the rate changed abruptly, or is now constant beyond doubt.
static bool steady_after_slowing(const struct curve *curve, const struct trend *trend)
{
    if (trend->episodes < EPISODES_IN_DOUBT || trend->centre < 0.42)
        return false;
    double ticks = MIN(trend->from, trend_ticks(trend) / 4);
    double before = curve_growth(curve, trend->from - ticks, trend->from) / ticks;
    double rate = trend->growth / trend_ticks(trend);
    // The better the window's own decay is known, the smaller the drop that it could not explain.
    double decay = 12 * MAX(0, 0.5 - trend->centre + 2 * trend->centre_error);
    double cliff =
        trend->from < trend_ticks(trend) / 2 ? CLIFF : MIN(CLIFF, 1.7 * exp(0.75 * decay));
    if (before > cliff * rate)
        return true;
    if (before * CLIFF < rate && trend->episodes >= 2 * EPISODES_IN_DOUBT)
        return true;
    // Half its life at over half its earlier pace is no cache running out of new keys.
    if (trend_ticks(trend) >= trend->from && trend->centre >= 0.475 &&
        trend->episodes >= 2 * EPISODES_IN_DOUBT &&
        rate >= 0.55 * curve_growth(curve, 0, trend->from) / trend->from)
        return true;
    // The centre that the window would have if its rate fell as the fourth root of age.
    double gentlest = 0.5 - log(trend->to / MAX(trend->from, 1)) / 48;
    return trend_ticks(trend) > trend->to / 4 &&
           trend->centre - 2.5 * trend->centre_error > MAX(gentlest, CENTRE_EASING);
}

bool search_next(struct search *search, struct trend *trend)
{
    const struct curve *curve = search->curve;
    while (search->next + EPISODES_BY_CLOCKWORK <= curve->count) {
        double ticks = search->to - curve->rises[search->next].from;
        if (ticks < search->least_ticks)
            return false;
        size_t first = search->next;
        *trend = curve_trend(curve, first, search->to);
        // Start-up is set aside rise by rise, and after that in strides.
        double skip_to = search->next < 2 ? 0 : search->to - ticks * WINDOW_STEP;
        do
            search->next++;
        while (search->next + 1 < curve->count && curve->rises[search->next + 1].from <= skip_to);
        if (trend->episodes < (trend->clockwork ? EPISODES_BY_CLOCKWORK : EPISODES_ALONE)) {
            search->slowed |= trend->centre < CENTRE_FADING;
        } else if (slowing(search, trend) || slowing_after_outset(search, first, trend)) {
            search->slowed = true;
        } else if (!overdue(search, trend) &&
                   (!search->slowed || steady_after_slowing(curve, trend))) {
            return true;
        }
    }
    return false;
}
