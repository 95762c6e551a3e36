#include "judge/growth.h"

#include "judge/parameters.h"
#include "judge/study.h"
#include "ledger/span.h"

#include <math.h>

// Freeing everything on the way out proves nothing about a daemon, so a brief fall that ends with
// the process is left out of its history.
static bool set_shutdown_aside(struct study *study)
{
    struct series *series = &study->series;
    const struct history_row *rows = series->rows;
    double earliest = series->now - MAX(study->old_age, SHUTDOWN_SHARE * series->now);
    size_t first = series->count;
    uint32_t last_fall = 0;
    for (size_t i = series->count - 1; i > 0 && rows[i].first_tick >= earliest; i--) {
        const struct history_point *before = &rows[i - 1].point;
        if (rows[i].point.live > before->live || rows[i].point.bytes > before->bytes)
            break;
        if (rows[i].point.live < before->live) {
            first = i;
            last_fall = MAX(last_fall, rows[i].tick);
        }
    }
    if (first == series->count || last_fall + SHUTDOWN_LAG_TICKS < series->now)
        return false;
    struct series working = {rows, first, rows[first].first_tick - 1};
    int64_t held = rows[first - 1].point.live;
    int64_t freed = held - last_point(series)->live;
    if ((double)freed < SHUTDOWN_FREES * (double)held &&
        (double)freed <= SHUTDOWN_FALLS * (double)series_stretch(&working, 0, working.now).fall)
        return false;
    *series = working;
    return true;
}

// For a site with no sustained growth: whether it has settled, and how.
static enum growth_shape settled_shape(struct study *study, bool slowing, struct growth *growth)
{
    struct series series = in_units(study, kind_traits[study->site->kind].sized);
    double now = series.now;
    bool young = now <= study->old_age;
    double recently = young ? floor(now / 2) : now - MAX(study->old_age, RECENT_SHARE * now);
    study->trend = (struct trend){.from = recently, .to = now};
    struct curve floor;
    curve_of_floor(&floor, &series);
    for (size_t i = 0; i < floor.count; i++)
        study->trend.episodes += floor.rises[i].to > recently;
    struct stretch life = series_stretch(&series, 0, now);
    double held = (double)series_level(&series, series.count - 1).last;
    double gained = held - (double)series_stretch(&series, 0, recently).peak;
    if (gained > (double)life.fall && floor.count > 0) {
        double start = floor.rises[0].from;
        double pause = now - floor.rises[floor.count - 1].to;
        growth->unbroken = (double)floor.count >= LEAST_TICKS && pause < UNBROKEN_TICKS &&
                           curve_growth(&floor, (start + now) / 2, now) >
                               KEPT_PACE * curve_growth(&floor, start + 1, (start + now) / 2);
        if (slowing && gained < SETTLING_SHARE * held)
            return SHAPE_SLOWING;
        if (young ? study->trend.episodes >= RISING_TICKS && pause < RISING_TICKS
                  : pause < MAX(study->old_age, (now - recently) / 2))
            return SHAPE_RISING;
    }
    if (young)
        return SHAPE_TOO_EARLY;
    study->trend.from = life.fall || life.old_released ? now / 2 : series_level_since(&series);
    return life.fall || life.old_released ? SHAPE_TURNOVER : SHAPE_LEVELLED;
}

static void measure_figures(const struct study *study, struct growth *growth)
{
    const struct trend *trend = &study->trend;
    growth->from_tick = (uint32_t)trend->from;
    growth->to_tick = (uint32_t)trend->to;
    growth->last_rise_tick = growth->shape == SHAPE_DRIP
                                 ? growth->to_tick
                                 : (uint32_t)MAX(trend->last_rise, trend->from);
    growth->rises = trend->episodes;
    struct series counts = in_units(study, false);
    struct series bytes = in_units(study, true);
    growth->floor_from = (struct amount){series_floor_since(&counts, growth->from_tick),
                                         series_floor_since(&bytes, growth->from_tick)};
    growth->floor_to = (struct amount){series_floor_since(&counts, ceil(trend->to)),
                                       series_floor_since(&bytes, ceil(trend->to))};
    growth->old_released = series_stretch(&counts, trend->from, counts.now).old_released;
    if (growth->shape < SHAPE_SLOWING)
        return;
    // The recent rate is the one to plan by, if there are enough rises to measure it.
    double from =
        trend->episodes >= RATE_EPISODES ? trend->from + trend_ticks(trend) / 2 : trend->from;
    double hours = timeline_seconds(study->timeline, from, trend->to) / 3600;
    bool has_rate = hours > 0 && trend_ticks(trend) > 1;
    for (int in_bytes = 0; in_bytes <= 1; in_bytes++) {
        struct curve curve;
        if (growth->shape == SHAPE_DRIP)
            drip_curve(study, in_bytes, &curve);
        else
            curve_of_floor(&curve, in_bytes ? &bytes : &counts);
        *(in_bytes ? &growth->gain.bytes : &growth->gain.live) =
            llround(curve_growth(&curve, trend->from, trend->to));
        *(in_bytes ? &growth->bytes_per_hour : &growth->per_hour) =
            has_rate ? curve_growth(&curve, from, trend->to) / hours : 0;
    }
}

static uint32_t count_generations(const struct site_past *site, uint32_t now)
{
    uint32_t generations = 0;
    int64_t previous = -1;
    for (size_t i = 0; i < site->cohort_count; i++) {
        uint32_t start = span_start(site->cohorts[i].birth, now, SPAN_COHORT_DETAIL);
        if (site->cohorts[i].live > 0 && start != previous) {
            generations++;
            previous = start;
        }
    }
    return generations;
}

struct growth growth_measure(const struct timeline *timeline, const struct site_past *site)
{
    const struct process_facts *process = timeline_process(timeline);
    struct growth growth = {.generations = count_generations(site, process->tick)};
    if (site->history_count == 0) {
        growth.shape = growth.generations ? SHAPE_TOO_EARLY : SHAPE_EMPTY;
        return growth;
    }
    struct study study = {timeline, site, {site->history, site->history_count, process->tick}};
    study.old_age = process->old_after_ticks;
    study.freed_at_exit = growth.freed_at_exit =
        process->ending == ENDING_ORDERLY && set_shutdown_aside(&study);
    study.ages_known = !growth.freed_at_exit && !site->cohorts_partial;
    growth.held =
        (struct amount){last_point(&study.series)->live, last_point(&study.series)->bytes};
    if (growth.held.live <= 0)
        return growth;
    growth.old = last_point(&study.series)->old;
    for (size_t i = study.series.count, floor = growth.held.live; i-- > 0;) {
        size_t before = i ? MIN(site->history[i - 1].point.live, site->history[i].point.floor) : 0;
        growth.steps += before < floor;
        floor = MIN(floor, before);
        growth.old_ever_released += site->history[i].point.old_released;
    }

    double now = study.series.now;
    double since = series_level_since(&study.series);
    g_autofree struct history_row *spare_rows = NULL;
    if (now > study.old_age && since <= MAX(study.old_age, START_UP_SHARE * now) &&
        since <= PHASE_SHARE * now) {
        study.trend = (struct trend){.from = since, .to = now};
        bool turns_over = series_stretch(&study.series, since, now).old_released > 0;
        growth.shape = turns_over ? SHAPE_TURNOVER : SHAPE_STARTUP;
    } else {
        spare_rows = g_new(struct history_row, study.series.count);
        growth.shape = steady_find(&study, spare_rows);
        if (growth.shape < SHAPE_LOAD)
            growth.shape = settled_shape(&study, growth.shape == SHAPE_SLOWING, &growth);
    }
    measure_figures(&study, &growth);
    return growth;
}
