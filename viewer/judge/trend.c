#include "judge/trend.h"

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
// build grew once.
static void measure_pauses(struct trend *trend, const struct rise *rises, size_t count)
{
    double longest = 0;
    for (size_t i = 1; i < count; i++)
        longest = MAX(longest, rises[i].from - rises[i - 1].to);
    bool continuous = longest < (trend->to - rises[0].from) / 8;
    double sum = 0;
    double squares = 0;
    unsigned pauses = 0;
    trend->episodes = 1;
    for (size_t i = 1; i < count; i++) {
        double pause = rises[i].from - rises[i - 1].to;
        bool apart = pause > 0 && middle(&rises[i]) - middle(&rises[i - 1]) > longest / 10;
        trend->episodes += continuous || apart;
        if (apart) {
            pauses++;
            sum += pause;
            squares += pause * pause;
        }
    }
    // Clockwork is overdue soon after its period; chance events need more patience.
    double deviation = pauses > 1 ? sqrt(MAX(0, squares - sum * sum / pauses) / (pauses - 1)) : 0;
    trend->clockwork = pauses > 1 && deviation <= 0.1 * sum / pauses;
    trend->usual_pause = 1.25 * (longest + 1) + 3 * deviation;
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
    double lull = trend->growth / (BINS / 2.0);
    for (int bin = BINS / 4; bin < BINS - 4; bin++)
        lull = MIN(lull, bins[bin] + bins[bin + 1]);
    trend->faded = trend->episodes >= 2 * BINS && bins[BINS - 2] + bins[BINS - 1] < lull / 4;
    double residue = squares - trend->growth * trend->growth / BINS - moment * moment / spread;
    trend->centre = 0.5 + moment / trend->growth;
    trend->centre_error = sqrt(MAX(0, residue) / (BINS - 2) * spread) / trend->growth;
}

struct trend curve_trend(const struct curve *curve, size_t first, double to)
{
    const struct rise *rises = &curve->rises[first];
    size_t count = 0;
    while (first + count < curve->count && rises[count].from < to)
        count++;
    struct trend trend = {.from = to, .to = to};
    if (count == 0)
        return trend;
    // Starting exactly at a rise would make every sparse series look as if it were slowing.
    double earliest = first ? rises[-1].to : 0;
    trend.from = MAX(earliest, rises[0].from - (to - rises[0].from) / (double)count / 2);
    trend.last_rise = MIN(to, rises[count - 1].to);
    trend.first_amount = rises[0].amount;
    trend.last_amount = rises[count - 1].amount;
    measure_pauses(&trend, rises, count);
    measure_centre(&trend, rises, count);
    return trend;
}
