#include "judge/trend.h"

#include "judge/parameters.h"
#include "ledger/span.h"

#include <math.h>
#include <string.h>

enum { BINS = 12 };

static void curve_append(struct curve *curve, struct rise rise)
{
    struct rise *last = curve->count ? &curve->rises[curve->count - 1] : NULL;
    if (last && (rise.from < last->to || curve->count == CURVE_RISES)) {
        last->to = MAX(last->to, rise.to);
        last->amount += rise.amount;
    } else {
        curve->rises[curve->count++] = rise;
    }
}

void curve_of_floor(struct curve *curve, const struct series *series)
{
    // Filled from the end, as a floor depends on what follows it.
    size_t at = CURVE_RISES;
    int64_t floor = series->count ? series_level(series, series->count - 1).last : 0;
    for (size_t i = series->count; i-- > 0 && floor > 0 && at > 0;) {
        int64_t before = i ? series_level(series, i - 1).last : 0;
        before = MIN(floor, MIN(before, series_level(series, i).floor));
        const struct history_row *row = &series->rows[i];
        if (before < floor)
            curve->rises[--at] = (struct rise){MIN(row->first_tick, row->tick) - 1.0, row->tick,
                                               (double)(floor - before)};
        floor = before;
    }
    curve->count = CURVE_RISES - at;
    memmove(curve->rises, curve->rises + at, curve->count * sizeof *curve->rises);
}

void curve_of_survivors(struct curve *curve, const struct cohort *cohorts, size_t count,
                        uint32_t now, bool bytes)
{
    curve->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (cohorts[i].live <= 0)
            continue;
        double start = span_start(cohorts[i].birth, now, SPAN_COHORT_DETAIL);
        double ticks = 1U << span_level(cohorts[i].birth, now, SPAN_COHORT_DETAIL);
        curve_append(curve, (struct rise){start, start + ticks,
                                          (double)(bytes ? cohorts[i].bytes : cohorts[i].live)});
    }
}

static double rise_within(const struct rise *rise, double from, double to)
{
    double overlap = MIN(to, rise->to) - MAX(from, rise->from);
    return overlap > 0 ? rise->amount * overlap / (rise->to - rise->from) : 0;
}

double curve_growth(const struct curve *curve, double from, double to)
{
    double growth = 0;
    for (size_t i = 0; i < curve->count && curve->rises[i].from < to; i++)
        growth += rise_within(&curve->rises[i], from, to);
    return growth;
}

static double middle(const struct rise *rise)
{
    return (rise->from + rise->to) / 2;
}

// Rises that are close, next to the longest pause, are one episode: a table that took ten ticks to
// build grew once. A longer run is one for each `long_run` ticks, or an outage would clear a leak.
static void measure_pauses(struct trend *trend, const struct rise *rises, size_t count,
                           double long_run)
{
    double longest = 0;
    for (size_t i = 1; i < count; i++)
        longest = MAX(longest, rises[i].from - rises[i - 1].to);
    bool unbroken = longest < UNBROKEN_GAP * (trend->to - rises[0].from);
    double sum = 0;
    double squares = 0;
    unsigned pauses = 0;
    bool resumed = longest < LONGEST_OUTAGE * (trend->to - rises[0].from);
    double run_from = rises[0].from;
    trend->episodes = 1;
    for (size_t i = 1; i < count; i++) {
        double pause = rises[i].from - rises[i - 1].to;
        bool apart = pause > 0 && middle(&rises[i]) - middle(&rises[i - 1]) > EPISODE_GAP * longest;
        bool renewed = apart || (resumed && rises[i].to - run_from > long_run);
        run_from = renewed ? rises[i].from : run_from;
        trend->episodes += unbroken || renewed;
        pauses += apart;
        sum += apart * pause;
        squares += apart * pause * pause;
    }
    // Evenly spaced rises have stopped once one is a little late. Irregular ones need a longer
    // pause.
    double deviation = pauses > 1 ? sqrt(MAX(0, squares - sum * sum / pauses) / (pauses - 1)) : 0;
    trend->even = pauses > 1 && deviation <= EVEN_SPACING * sum / pauses;
    trend->usual_pause = PLATEAU_PAUSES * (longest + 1) + PLATEAU_DEVIATIONS * deviation;
}

// Fits a line to the rate of growth. The scatter about it gives the error, so that bursts and
// uneven load need no model of their own.
static void measure_centre(struct trend *trend, const struct rise *rises, size_t count)
{
    double width = (trend->to - trend->from) / BINS;
    double bins[BINS] = {0};
    for (size_t i = 0; i < count; i++) {
        int bin = MAX(0, (int)((rises[i].from - trend->from) / width));
        for (; bin < BINS && trend->from + bin * width < rises[i].to; bin++)
            bins[bin] +=
                rise_within(&rises[i], trend->from + bin * width, trend->from + (bin + 1) * width);
    }
    double moment = 0;
    double spread = 0;
    double squares = 0;
    for (int bin = 0; bin < BINS; bin++) {
        double position = (bin + 0.5) / BINS - 0.5;
        trend->growth += bins[bin];
        moment += bins[bin] * position;
        spread += position * position;
        squares += bins[bin] * bins[bin];
    }
    if (trend->growth <= 0)
        return;
    double residue = squares - trend->growth * trend->growth / BINS - moment * moment / spread;
    trend->centre = 0.5 + moment / trend->growth;
    trend->centre_error = sqrt(MAX(0, residue) / (BINS - 2) * spread) / trend->growth;
}

// From just before rise number `first` until now, less the time since its last rise that the
// process spent idle.
static struct trend trend_from(const struct search *search, size_t first)
{
    const struct rise *rises = &search->curve->rises[first];
    size_t count = 1;
    while (first + count < search->curve->count && rises[count].from < search->now)
        count++;
    struct trend trend = {.last_rise = MIN(search->now, rises[count - 1].to)};
    double working = timeline_activity(search->timeline, (rises[0].from + trend.last_rise) / 2,
                                       trend.last_rise, search->now, search->handles);
    trend.to = trend.last_rise + working * (search->now - trend.last_rise);
    // Starting exactly at a rise would make every sparse series look as if it were slowing.
    trend.from = MAX(first ? rises[-1].to : 0,
                     rises[0].from - (trend.to - rises[0].from) / (double)count / 2);
    trend.compounding = count >= 3 && rises[count - 1].amount > rises[count - 2].amount &&
                        rises[count - 2].amount > rises[count - 3].amount;
    measure_pauses(&trend, rises, count, timeline_process(search->timeline)->old_after_ticks);
    // Whether a last pause is a plateau is a question of its own, so it is no sign of slowing.
    struct trend growing = trend;
    growing.to = MIN(trend.to, trend.last_rise + TRAILING_PAUSES * (trend.last_rise - trend.from) /
                                                     (double)count);
    measure_centre(&growing, rises, count);
    growing.to = trend.to;
    return growing;
}

static bool is_slowing(const struct search *search, const struct trend *trend)
{
    // On a loaded machine, or as its leak weighs it down, a whole process slows. But a cache whose
    // misses are all the work there is would keep pace with itself.
    double centre = trend->centre;
    if (timeline_allocations(search->timeline, trend->from, trend->to) >
        WORK_PER_HANDLE * search->handles)
        centre += MAX(0, 0.5 - timeline_centre(search->timeline, trend->from, trend->to));
    return centre < CENTRE_FADING ||
           (centre < CENTRE_EASING && centre + CENTRE_ERRORS * trend->centre_error < 0.5);
}

static bool has_plateau(const struct search *search, const struct trend *trend)
{
    return trend->to - trend->last_rise >
           MAX(trend->usual_pause, search->plateau_share * (trend->last_rise - trend->from));
}

// The tail of any slowdown looks steady if it is short enough. It counts only if the rate changed
// abruptly, or has since kept its pace for as long again.
static bool has_new_cause(const struct curve *curve, const struct trend *trend)
{
    double ticks = MIN(trend->from, OPENING * trend_ticks(trend));
    double before = curve_growth(curve, trend->from - ticks, trend->from) / ticks;
    double rate = trend->growth / trend_ticks(trend);
    bool kept_pace = trend_ticks(trend) >= trend->from && trend->centre >= CENTRE_LEVEL &&
                     rate >= KEPT_PACE * curve_growth(curve, 0, trend->from) / trend->from;
    return trend->episodes >= DOUBTFUL_EPISODES && trend->centre >= CENTRE_RENEWED &&
           (before > CLIFF * rate ||
            (trend->episodes >= MANY_EPISODES && (rate > CLIFF * before || kept_pace)));
}

bool search_next(struct search *search, struct trend *trend)
{
    const struct curve *curve = search->curve;
    while ((double)(curve->count - search->next) >= LEAST_EPISODES - 1) {
        double ticks = search->now - curve->rises[search->next].from;
        if (ticks < search->least_ticks)
            return false;
        *trend = trend_from(search, search->next);
        // The window's start moves past the first two rises one at a time, and then in larger
        // steps.
        double skip_to = search->next < 2 ? 0 : search->now - ticks * WINDOW_STEP;
        do
            search->next++;
        while (search->next + 1 < curve->count && curve->rises[search->next + 1].from <= skip_to);
        if (trend_ticks(trend) < search->least_ticks)
            return false;
        if (trend->episodes + trend->even < LEAST_EPISODES)
            search->slowed |= trend->centre < CENTRE_FADING;
        else if (!(search->in_steps && trend->compounding) && is_slowing(search, trend))
            search->slowed = true;
        else if (!has_plateau(search, trend) && (!search->slowed || has_new_cause(curve, trend)))
            return true;
    }
    return false;
}
