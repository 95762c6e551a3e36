#include "judge/growth.h"

#include <math.h>

enum {
    // Three rises can be three lazily built tables, unless they are evenly spaced. After a
    // slowdown, or among handles that come
    // and go, chance has more ways to imitate a leak.
    EPISODES_BY_CLOCKWORK = 3,
    EPISODES_ALONE = 4,
    EPISODES_IN_DOUBT = 6,
    // A rate that changes by this factor at once has not tailed off: one cause gave way to another.
    CLIFF = 6,
};

// Each window tried is this much shorter than the last.
static const double WINDOW_STEP = 0.88;

// Centres of growth: of a rate that falls by a third across the window, and to a tenth.
static const double CENTRE_EASING = 0.465;
static const double CENTRE_FADING = 0.32;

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

bool growth_is_starved(const struct subject *subject)
{
    enum kind kind = subject->site->kind;
    int64_t limit = timeline_process(subject->timeline)->descriptors_exhausted;
    return (kind == KIND_SOCKET || kind == KIND_FILE || kind == KIND_CONNECTION) && limit > 0 &&
           subject->series.rows[subject->series.count - 1].point.live >= limit / 4;
}

static double length(const struct trend *trend)
{
    return trend->to - trend->from;
}

static bool slowing(const struct trend *trend)
{
    return trend->centre < CENTRE_FADING ||
           (trend->centre < CENTRE_EASING && trend->centre + 2.5 * trend->centre_error < 0.5);
}

// A burst at the outset widens the error, and could hide a slowdown behind it.
static bool slowing_after_outset(const struct curve *curve, size_t first, const struct trend *trend)
{
    if (trend->centre >= CENTRE_EASING || trend->episodes < 2 * EPISODES_IN_DOUBT)
        return false;
    while (first + 1 < curve->count && curve->rises[first].from < trend->from + length(trend) / 12)
        first++;
    struct trend rest = curve_trend(curve, first, trend->to);
    return slowing(&rest);
}

static bool overdue(const struct trend *trend)
{
    double pause = trend->to - trend->last_rise;
    return pause > MAX(trend->usual_pause, MAX(length(trend) / 16, 4)) ||
           pause > 0.55 * length(trend);
}

// The tail of any slowdown looks steady if it is short enough. It counts as a new regime only if
// the rate changed abruptly, or is now constant beyond doubt.
static bool steady_after_slowing(const struct curve *curve, const struct trend *trend)
{
    if (trend->episodes < EPISODES_IN_DOUBT || trend->centre < 0.42)
        return false;
    double ticks = MIN(trend->from, length(trend) / 4);
    double before = curve_growth(curve, trend->from - ticks, trend->from) / ticks;
    double rate = trend->growth / length(trend);
    // The better the window's own decay is known, the smaller the drop that it could not explain.
    double decay = 12 * MAX(0, 0.5 - trend->centre + 2 * trend->centre_error);
    double cliff = trend->from < length(trend) / 2 ? CLIFF : MIN(CLIFF, 1.7 * exp(0.75 * decay));
    if (before > cliff * rate)
        return true;
    if (before * CLIFF < rate && trend->episodes >= 2 * EPISODES_IN_DOUBT)
        return true;
    // The centre that the window would have if its rate fell as the fourth root of age.
    double gentlest = 0.5 - log(trend->to / MAX(trend->from, 1)) / 48;
    return length(trend) > trend->to / 4 &&
           trend->centre - 2.5 * trend->centre_error > MAX(gentlest, CENTRE_EASING);
}

// Yields the windows ending at `to` in which a curve grew steadily, longest first.
struct search {
    const struct curve *curve;
    double to;
    double least_ticks;
    size_t next;
    bool slowed;
};

static bool search_next(struct search *search, struct trend *trend)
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
        } else if (slowing(trend) || slowing_after_outset(curve, first, trend)) {
            search->slowed = true;
        } else if (!overdue(trend) && (!search->slowed || steady_after_slowing(curve, trend))) {
            return true;
        }
    }
    return false;
}

// By Little's law, what a site holds is its rate of arrivals times how long each stays. A backlog
// is growth that the stay explains better than the arrivals do.
static bool stays_lengthen(const struct subject *subject, const struct trend *trend)
{
    const struct site_facts *site = subject->site;
    const struct history_point *last = &subject->series.rows[subject->series.count - 1].point;
    double stayed = (double)(site->acquired - site->short_lived);
    if (subject->tidied || stayed <= 0 || trend->to < subject->series.now)
        return last->old * 4 >= last->live;

    double now = subject->series.now;
    double mean_age = 0;
    for (size_t i = 0; i < site->cohort_count; i++)
        mean_age +=
            (now - site->cohorts[i].birth) * (double)site->cohorts[i].live / (double)last->live;
    if (mean_age >= length(trend) / 4)
        return true;

    struct curve survivors;
    curve_of_survivors(&survivors, site->cohorts, site->cohort_count, subject->series.now, false);
    double recent = MAX(1, floor(mean_age / 2));
    double arrivals = curve_growth(&survivors, now - recent, now) / recent;
    struct series counts = subject->series;
    counts.bytes = false;
    double start = counts.rows[0].first_tick - 1.0;
    double level_ratio = (double)last->live / series_stretch(&counts, start, now).mean;
    return arrivals / (stayed / (now - start)) < sqrt(level_ratio);
}

// Bytes that grow while the number of blocks does not keep up.
static bool blocks_enlarge(const struct subject *subject, const struct trend *trend)
{
    struct series counts = subject->series;
    counts.bytes = false;
    const struct history_point *last = &counts.rows[counts.count - 1].point;
    double more =
        (double)(last->live - series_floor_since(&counts, trend->from + length(trend) / 4));
    return trend->growth > 3 * more * (double)last->bytes / (double)MAX(last->live, 1);
}

static enum pattern classify_floor(const struct subject *subject, const struct curve *floor,
                                   const struct trend *trend)
{
    const struct series *series = &subject->series;
    // What a site gave back before, it may give back again, unless that was only at start-up.
    double since = trend->from < length(trend) / 4 ? trend->from : old_after(subject);
    struct stretch past = series_stretch(series, MIN(since, trend->from), series->now);
    double half = trend->from + length(trend) / 2;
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
    return stays_lengthen(subject, trend) ? PATTERN_BACKLOG : PATTERN_LOAD;
}

static struct growth search_floor(const struct subject *subject, const struct curve *floor,
                                  double to)
{
    struct search search = {floor, to, growth_least_ticks(subject)};
    struct trend trend;
    while (search_next(&search, &trend)) {
        enum pattern pattern = classify_floor(subject, floor, &trend);
        if (pattern != PATTERN_EMPTY)
            return (struct growth){pattern, trend};
    }
    return (struct growth){search.slowed ? PATTERN_SLOWING : PATTERN_EMPTY};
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
    if (!starved && subject->series.now - stop > length(&earlier.trend) / 2)
        earlier.pattern = PATTERN_PAUSED;
    return earlier;
}

enum corroboration { CONTRADICTED, UNCLEAR, CONFIRMED };

// Survivors that pile up must raise the total, unless they merely displace others, as the popular
// entries of a full cache do.
static enum corroboration corroborate(const struct series *series, const struct trend *trend)
{
    double now = series->now;
    enum corroboration result = UNCLEAR;
    for (int parts = 3; parts <= 12; parts *= 2) {
        double ticks = (now - trend->from) / parts;
        double expected = ticks * trend->growth / length(trend);
        struct stretch early = series_stretch(series, now - 2 * ticks, now - ticks);
        struct stretch late = series_stretch(series, now - ticks, now);
        double noise = (double)MAX(early.fall, late.fall);
        bool sparse = trend->usual_pause > ticks && parts > 3;
        if (!sparse && late.mean - early.mean + noise / 2 < expected / 3)
            return CONTRADICTED;
        double seen = (double)(late.floor - early.floor);
        if (parts == 3 && seen > 0.6 * expected && seen < 1.7 * expected)
            result = CONFIRMED;
    }
    return result;
}

// Where old handles do get released, survivors are a leak only if age makes them no rarer.
static bool outlive_the_rest(const struct subject *subject, const struct trend *trend)
{
    const struct series *series = &subject->series;
    double now = series->now;

    if (trend->centre > 0.62 || trend->centre - 2.5 * trend->centre_error > 0.52)
        return false;
    bool lifelong = trend->from <= series->rows[0].tick + now / 8;
    double released =
        (double)series_stretch(series, trend->from + length(trend) / 3, now).old_released;
    double survivors = trend->growth;
    if (series->bytes) {
        const struct history_point *last = &series->rows[series->count - 1].point;
        survivors *= (double)last->live / (double)MAX(last->bytes, 1);
    }
    bool few = released >= 3 * survivors;
    enum corroboration total = corroborate(series, trend);
    if (trend->episodes < EPISODES_IN_DOUBT)
        return total == CONFIRMED && lifelong && few && trend->episodes >= EPISODES_ALONE;
    if (total == CONFIRMED)
        return lifelong || few;
    return total == UNCLEAR && lifelong && few && trend->centre + trend->centre_error < 0.58;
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
    double wait = old_after(subject);
    while (wait <= series->now / 2.0) {
        struct search search = {&survivors, series->now - wait,
                                MAX(wait, growth_least_ticks(subject))};
        struct trend trend;
        while (search_next(&search, &trend))
            if (life.old_released == 0 || outlive_the_rest(subject, &trend))
                return (struct growth){PATTERN_HIDDEN, trend};
        if (life.old_released == 0)
            break;
        wait = MAX(wait * 1.4, series->now / 64.0);
    }
    return (struct growth){PATTERN_EMPTY};
}
