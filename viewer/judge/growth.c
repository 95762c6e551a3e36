#include "judge/growth.h"

#include "judge/search.h"

#include <math.h>

static double old_after(const struct subject *subject)
{
    return timeline_process(subject->timeline)->old_after_ticks;
}

double growth_least_ticks(const struct subject *subject)
{
    // Half a minute of growth is news in a young process and routine in a month-old one.
    double old = old_after(subject);
    return MAX(MAX(2 * old - 2, 8), sqrt(old * subject->series.now / 2));
}

bool growth_is_accidental(const struct subject *subject)
{
    enum { RELEASED_FOR_EACH_KEPT = 10 };
    const struct series *series = &subject->series;
    int64_t kept = series->rows[series->count - 1].point.old;
    return subject->site->acquired > RELEASED_FOR_EACH_KEPT * kept && kept > 1 &&
           series_stretch(series, 0, series->now).old_released == 0;
}

bool growth_is_starved(const struct subject *subject)
{
    enum kind kind = subject->site->kind;
    int64_t limit = timeline_process(subject->timeline)->descriptors_exhausted;
    return (kind == KIND_SOCKET || kind == KIND_FILE || kind == KIND_CONNECTION) && limit > 0 &&
           subject->series.rows[subject->series.count - 1].point.live >= limit / 4;
}

// Little's law (below) from history alone: the young are as many as arrive, and the old are those
// kept waiting.
static bool old_share_grows(const struct subject *subject, const struct trend *trend)
{
    const struct series *series = &subject->series;
    // Until some can be old, all are young in a backlog too.
    double from =
        trend->from + CLAMP(old_after(subject), trend_ticks(trend) / 4, trend_ticks(trend) / 2);
    double young[2] = {0};
    double live[2] = {0};
    for (size_t i = 0; i < series->count; i++) {
        const struct history_row *row = &series->rows[i];
        double position = (row->tick - from) / (trend->to - from);
        if (position > 0 && position <= 1 && fabs(position - 0.5) > 1.0 / 6) {
            double ticks = row->tick + 1.0 - row->first_tick;
            young[position > 0.5] += ticks * (double)(row->point.live - row->point.old + 1);
            live[position > 0.5] += ticks * (double)(row->point.live + 1);
        }
    }
    return young[1] < 0.85 * live[1] && young[1] / young[0] < sqrt(live[1] / live[0]);
}

// By Little's law, what a site holds is its rate of arrivals times how long each stays. A backlog
// is growth that the stay explains better than the arrivals do.
static bool stays_lengthen(const struct subject *subject, const struct trend *trend)
{
    const struct site_facts *site = subject->site;
    struct series counts = subject->series;
    counts.bytes = false;
    double now = counts.now;
    double stayed = (double)(site->acquired - site->short_lived);
    double start = counts.rows[0].first_tick - 1.0;
    double mean_live = series_stretch(&counts, start, now).mean;
    // Without usable cohorts, a mean stay of a good part of the site's life says as much.
    if (subject->tidied && stayed > 0 && mean_live > stayed / 6)
        return true;
    if (subject->tidied || stayed <= 0 || trend->to < now)
        return old_share_grows(subject, trend);

    struct curve survivors;
    curve_of_survivors(&survivors, site->cohorts, site->cohort_count, counts.now, false);
    double live = (double)series_level(&counts, counts.count - 1).last;
    double mean_age = 0;
    for (size_t i = 0; i < survivors.count; i++) {
        const struct rise *cohort = &survivors.rises[i];
        mean_age += (now - (cohort->from + cohort->to) / 2) * cohort->amount / live;
    }
    if (mean_age >= trend_ticks(trend) / 4)
        return true;
    if (mean_age < 2)
        return false; // Too short a stay to measure.

    // Both figures can only be too low. The last tick is left out, as it may have been cut short.
    double recent = floor(mean_age / 2);
    double arrivals =
        MAX(curve_growth(&survivors, now - 1 - recent, now - 1) / recent, live / (2 * mean_age));
    return arrivals / (stayed / (now - start)) < sqrt(live / mean_live);
}

// Bytes that grow while the number of blocks does not keep up.
static bool blocks_enlarge(const struct subject *subject, const struct trend *trend)
{
    struct series counts = subject->series;
    counts.bytes = false;
    const struct history_point *last = &counts.rows[counts.count - 1].point;
    double more =
        (double)(last->live - series_floor_since(&counts, trend->from + trend_ticks(trend) / 4));
    return trend->growth > 3 * more * (double)last->bytes / (double)MAX(last->live, 1);
}

static enum pattern classify_floor(const struct subject *subject, const struct curve *floor,
                                   const struct trend *trend)
{
    const struct series *series = &subject->series;
    // What a site gave back before, it may give back again, unless that was only at start-up.
    double since = trend->from < trend_ticks(trend) / 4 ? trend->from : old_after(subject);
    struct stretch past = series_stretch(series, MIN(since, trend->from), series->now);
    double half = trend->from + trend_ticks(trend) / 2;
    if (trend->growth < 2 * (double)past.fall ||
        curve_growth(floor, half, trend->to) < (double)past.fall)
        return PATTERN_EMPTY;
    if (series->bytes && blocks_enlarge(subject, trend)) {
        // A buffer that is sized to its largest use takes a few ever smaller steps.
        bool sure = trend->episodes >= 2 * EPISODES_IN_DOUBT ||
                    (!past.fall && trend->last_amount >= trend->first_amount);
        return sure ? PATTERN_GROWING_BLOCK : PATTERN_EMPTY;
    }
    if (series->bytes && !subject->site->estimated)
        return PATTERN_EMPTY;
    if (past.old_released && trend->episodes < EPISODES_IN_DOUBT)
        return PATTERN_EMPTY;

    // Those that raised the floor early on are either still there or have been replaced.
    const struct site_facts *site = subject->site;
    const struct history_point *last = &series->rows[series->count - 1].point;
    if (subject->tidied && !past.old_released && last->old > 0)
        return PATTERN_ACCUMULATING;
    struct curve survivors;
    curve_of_survivors(&survivors, site->cohorts, site->cohort_count,
                       timeline_process(subject->timeline)->tick, series->bytes);
    if (curve_growth(&survivors, trend->from, half) > 0.75 * curve_growth(floor, trend->from, half))
        return PATTERN_ACCUMULATING;
    if (stays_lengthen(subject, trend))
        return PATTERN_BACKLOG;
    // Load comes and goes. Handles that arrive together, and leave only as more take their place,
    // are one set.
    bool together = subject->tidied
                        ? trend->growth >= 2.0 * trend->episodes && trend->usual_pause > 3.5
                        : survivors.count <= 2;
    return together && !past.fall ? PATTERN_REBUILT : PATTERN_LOAD;
}

// On a loaded machine, or as its leak weighs it down, a whole process slows. A site that slows only
// in step with it still loses as much for each piece of work.
static bool keeps_pace_with_work(const struct subject *subject, const struct curve *floor,
                                 const struct trend *trend)
{
    enum { PARTS = 3, WORK_PER_HANDLE = 20 };
    double ticks = trend_ticks(trend) / PARTS;
    double work = timeline_allocations(subject->timeline, trend->from, trend->to);
    // A cache whose misses are all the work there is would keep pace with itself.
    if (trend->episodes < 2 * EPISODES_IN_DOUBT || trend->to - trend->last_rise > ticks / 2 ||
        work <= WORK_PER_HANDLE * (double)subject->site->acquired)
        return false;
    double work_share = 0;
    for (int part = 0; part < PARTS; part++) {
        double from = trend->from + part * ticks;
        work_share = timeline_allocations(subject->timeline, from, from + ticks) / work;
        double share = curve_growth(floor, from, from + ticks) / trend->growth;
        if (fabs(share - work_share) > work_share / 5)
            return false;
    }
    return work_share > 0.5 / PARTS && work_share < 0.85 / PARTS;
}

static struct growth search_floor(const struct subject *subject, const struct curve *floor,
                                  double to)
{
    struct search search = {floor, to, growth_least_ticks(subject), growth_is_accidental(subject)};
    struct trend trend;
    while (search_next(&search, &trend)) {
        enum pattern pattern = classify_floor(subject, floor, &trend);
        if (pattern != PATTERN_EMPTY)
            return (struct growth){pattern, trend};
    }
    if (!search.slowed)
        return (struct growth){PATTERN_EMPTY};
    trend = curve_trend(floor, 1, to);
    bool steady = trend_ticks(&trend) >= search.least_ticks &&
                  keeps_pace_with_work(subject, floor, &trend) &&
                  classify_floor(subject, floor, &trend) == PATTERN_ACCUMULATING;
    return (struct growth){steady ? PATTERN_ACCUMULATING : PATTERN_SLOWING, trend};
}

struct growth growth_of_floor(const struct subject *subject)
{
    struct curve floor;
    curve_of_floor(&floor, &subject->series);
    if (floor.count < EPISODES_BY_CLOCKWORK)
        return (struct growth){PATTERN_EMPTY};
    struct growth growth = search_floor(subject, &floor, subject->series.now);
    if (growth.pattern >= PATTERN_LOAD)
        return growth;

    // A site that stopped only when the process could not, or did not, go on has not levelled off.
    double stop = floor.rises[floor.count - 1].to;
    bool starved = growth_is_starved(subject);
    if (!starved && !timeline_idle_after(subject->timeline, stop * 0.75, stop))
        return growth;
    struct growth earlier = search_floor(subject, &floor, stop);
    if (earlier.pattern <= PATTERN_LOAD)
        return growth;
    if (!starved && subject->series.now - stop > trend_ticks(&earlier.trend) / 2)
        earlier.pattern = PATTERN_PAUSED;
    return earlier;
}
