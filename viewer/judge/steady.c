// Finds a steady rise in a site's floor, and names its shape.
#include "judge/study.h"

#include "judge/parameters.h"

#include <math.h>

struct search steady_search(const struct study *study, const struct curve *curve, double wait)
{
    const struct series *series = &study->series;
    return (struct search){
        .curve = curve,
        .timeline = study->timeline,
        .now = series->now - wait,
        // Half a minute of growth is news in a young process and routine in a month-old one.
        .least_ticks = MAX(MAX(LEAST_OLD_AGES * study->old_age, LEAST_TICKS),
                           MAX(wait, sqrt(PATIENCE * study->old_age * series->now))),
        .in_steps = series->bytes && !study->site->estimated,
        .plateau_share = study->freed_at_exit && kind_traits[study->site->kind].sized
                             ? PLATEAU_SHARE_IF_FREED
                             : PLATEAU_SHARE,
        .handles = (double)last_point(series)->live,
    };
}

// By Little's law, what a site holds is its rate of arrivals times how long each stays. The young
// are as many as arrive, so a backlog is growth of the old beyond that of the young.
static bool stays_lengthen(const struct study *study)
{
    const struct trend *trend = &study->trend;
    const struct series *series = &study->series;
    // Until some can be old, all are young in a backlog too.
    double from =
        trend->from + CLAMP(study->old_age, OPENING * trend_ticks(trend), trend_ticks(trend) / 2);
    double young[2] = {0};
    double live[2] = {0};
    for (size_t i = 0; i < series->count; i++) {
        const struct history_row *row = &series->rows[i];
        double third = floor(3 * (row->tick - 0.5 - from) / (trend->to - from));
        if (third == 0 || third == 2) {
            double ticks = row->tick + 1.0 - row->first_tick;
            young[third > 0] += ticks * (double)(row->point.live - row->point.old + 1);
            live[third > 0] += ticks * (double)(row->point.live + 1);
        }
    }
    return young[1] < (1 - FEW_DEPARTURES) * live[1] &&
           young[1] / young[0] < sqrt(live[1] / live[0]);
}

static enum growth_shape shape_of_rise(const struct study *study, const struct curve *floor)
{
    const struct series *series = &study->series;
    const struct trend *trend = &study->trend;
    const struct history_point *last = last_point(series);
    // What a site gave back before, it may give back again, unless that was only at start-up.
    double since = trend->from < OPENING * trend_ticks(trend) ? trend->from : study->old_age;
    struct stretch past = series_stretch(series, MIN(since, trend->from), series->now);
    double later = curve_growth(floor, trend->from + trend_ticks(trend) / 2, trend->to);
    if (MIN(trend->growth, 2 * later) < FALLS_EXCEEDED * (double)past.fall)
        return SHAPE_EMPTY;
    struct series counts = in_units(study, false);
    double more = (double)(last->live -
                           series_floor_since(&counts, trend->from + OPENING * trend_ticks(trend)));
    if (series->bytes &&
        trend->growth > ENLARGEMENT * more * (double)last->bytes / (double)last->live)
        // A buffer that is sized to its largest use takes a few ever smaller steps.
        return trend->episodes >= MANY_EPISODES ||
                       (!past.fall && (trend->compounding || trend->even) &&
                        later >= BLOCK_LATER_SHARE * trend->growth)
                   ? SHAPE_GROWING_BLOCK
                   : SHAPE_EMPTY;
    if (series->bytes != study->site->estimated ||
        (past.old_released && trend->episodes < DOUBTFUL_EPISODES))
        return SHAPE_EMPTY;
    double aged = (double)(last->old - series_floor_since(&counts, trend->from));
    if (aged > 0 && (double)past.old_released <= FEW_DEPARTURES * aged)
        return SHAPE_ACCUMULATING;
    if (stays_lengthen(study))
        return SHAPE_BACKLOG;
    // Load comes and goes. Handles that arrive together, and leave only as more take their place,
    // are one set.
    bool together = study->ages_known
                        ? (double)study->site->cohort_count < SEVERAL
                        : trend->growth >= 2 * trend->episodes && trend->usual_pause > SEVERAL;
    return together && !past.fall ? SHAPE_REBUILT : SHAPE_LOAD;
}

static enum growth_shape shape_of_floor(struct study *study)
{
    struct curve floor;
    curve_of_floor(&floor, &study->series);
    struct search search = steady_search(study, &floor, 0);
    while (search_next(&search, &study->trend)) {
        enum growth_shape shape = shape_of_rise(study, &floor);
        if (shape != SHAPE_EMPTY)
            return shape;
    }
    return search.slowed ? SHAPE_SLOWING : SHAPE_EMPTY;
}

static enum growth_shape find_growth(struct study *study, struct history_row *spare_rows)
{
    // Samples are taken by size, so their bytes are steadier than their counts.
    study->series.bytes = study->site->estimated;
    enum growth_shape shape = shape_of_floor(study);
    // A drip under heavy turnover can pass for a backlog, but a backlog has no early survivors.
    if ((!shape_is_steady(shape) || shape == SHAPE_BACKLOG) && drip_find(study))
        return SHAPE_DRIP;
    if (shape_is_steady(shape) || !kind_traits[study->site->kind].sized)
        return shape;
    struct study blocks = *study;
    blocks.series = series_without_copies(&study->series, (uint32_t)study->old_age, spare_rows);
    blocks.series.bytes = true;
    enum growth_shape of_bytes = shape_of_floor(&blocks);
    if (of_bytes != SHAPE_GROWING_BLOCK)
        return shape == SHAPE_EMPTY && of_bytes == SHAPE_SLOWING ? of_bytes : shape;
    *study = blocks;
    return of_bytes;
}

// Chance must not undo a verdict. Growth that was steady a little earlier still is, as long as the
// site's floor has kept rising at a good part of that pace.
static enum growth_shape find_standing_growth(struct study *study, struct history_row *spare_rows)
{
    const struct study start = *study;
    const struct series whole = in_units(study, kind_traits[study->site->kind].sized);
    enum growth_shape shape = find_growth(study, spare_rows);
    for (int look = 1; look <= LOOKS_BACK && !shape_is_steady(shape); look++) {
        struct study earlier = start;
        struct series *past = &earlier.series;
        while (past->count > 1 &&
               past->rows[past->count - 1].tick > whole.now * (1 - look * LOOK_BACK))
            past->count--;
        double then = past->now = past->rows[past->count - 1].tick;
        double held = (double)series_floor_since(&whole, then);
        double gained = (double)series_floor_since(&whole, whole.now) - held;
        earlier.ages_known = false;
        if (gained <= 0 || held <= 0)
            continue;
        enum growth_shape was = find_growth(&earlier, spare_rows);
        double before = held - (double)series_floor_since(&whole, earlier.trend.from);
        if (shape_is_steady(was) && before > 0 &&
            gained / (whole.now - then) >= STANDING_PACE * before / (then - earlier.trend.from)) {
            study->trend = earlier.trend;
            study->trend.to = whole.now;
            study->trend.last_rise = series_level_since(&whole);
            shape = was;
        }
    }
    return shape;
}

// Some steady growth is no more than a stage of the program's work.
static enum growth_shape allow_for_stages(const struct study *study, enum growth_shape shape)
{
    const struct trend *trend = &study->trend;
    double ticks = trend_ticks(trend);
    if (shape != SHAPE_ACCUMULATING || !kind_traits[study->site->kind].sized)
        return shape;
    if (study->freed_at_exit && ticks < PHASE_SHARE * study->series.now &&
        ticks < PHASE_OLD_AGES * study->old_age)
        return SHAPE_LAST_PHASE;
    // Loading an index and then waiting for queries looks just like a leak whose load has ended.
    bool from_start = trend->from < study->old_age;
    bool all_its_work = timeline_allocations(study->timeline, trend->from, trend->to) <
                        WORK_PER_HANDLE * (double)last_point(&study->series)->live;
    return from_start && all_its_work && study->series.now - trend->to > ticks ? SHAPE_PAUSED
                                                                               : shape;
}

enum growth_shape steady_find(struct study *study, struct history_row *spare_rows)
{
    return allow_for_stages(study, find_standing_growth(study, spare_rows));
}
