#include "judge/growth.h"

#include "judge/parameters.h"
#include "judge/trend.h"
#include "ledger/span.h"

#include <math.h>

struct study {
    const struct timeline *timeline;
    const struct site_past *site;
    struct series series; // Without a tidy shutdown.
    bool freed_at_exit;
    bool ages_known; // The cohorts are those of the series' last moment.
    double old_age;
    struct trend trend; // Of the shape last found.
};

static const struct history_point *last_point(const struct series *series)
{
    return &series->rows[series->count - 1].point;
}

static struct series in_units(const struct study *study, bool bytes)
{
    struct series series = study->series;
    series.bytes = bytes;
    return series;
}

static void survivors_of(const struct study *study, bool bytes, struct curve *curve)
{
    curve_of_survivors(curve, study->site->cohorts, study->site->cohort_count,
                       timeline_process(study->timeline)->tick, bytes);
}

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
    if (2 * freed < held && freed <= 2 * series_stretch(&working, 0, working.now).fall)
        return false;
    *series = working;
    return true;
}

static struct search search_of(const struct study *study, const struct curve *curve, double wait)
{
    const struct series *series = &study->series;
    return (struct search){
        .curve = curve,
        .timeline = study->timeline,
        .now = series->now - wait,
        // Half a minute of growth is news in a young process and routine in a month-old one.
        .least_ticks = MAX(MAX(LEAST_OLD_AGES * study->old_age, LEAST_TICKS),
                           MAX(wait, sqrt(study->old_age * series->now / 2))),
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
        trend->from + CLAMP(study->old_age, trend_ticks(trend) / 4, trend_ticks(trend) / 2);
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
    double since = trend->from < trend_ticks(trend) / 4 ? trend->from : study->old_age;
    struct stretch past = series_stretch(series, MIN(since, trend->from), series->now);
    double later = curve_growth(floor, trend->from + trend_ticks(trend) / 2, trend->to);
    if (MIN(trend->growth, 2 * later) < FALLS_EXCEEDED * (double)past.fall)
        return SHAPE_EMPTY;
    struct series counts = in_units(study, false);
    double more =
        (double)(last->live - series_floor_since(&counts, trend->from + trend_ticks(trend) / 4));
    if (series->bytes &&
        trend->growth > ENLARGEMENT * more * (double)last->bytes / (double)last->live)
        // A buffer that is sized to its largest use takes a few ever smaller steps.
        return trend->episodes >= 2 * DOUBTFUL_EPISODES ||
                       (!past.fall && (trend->compounding || trend->even) &&
                        4 * later >= trend->growth)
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
                        ? study->site->cohort_count <= 2
                        : trend->growth >= 2 * trend->episodes && trend->usual_pause > SEVERAL;
    return together && !past.fall ? SHAPE_REBUILT : SHAPE_LOAD;
}

static enum growth_shape shape_of_floor(struct study *study)
{
    struct curve floor;
    curve_of_floor(&floor, &study->series);
    struct search search = search_of(study, &floor, 0);
    while (search_next(&search, &study->trend)) {
        enum growth_shape shape = shape_of_rise(study, &floor);
        if (shape != SHAPE_EMPTY)
            return shape;
    }
    return search.slowed ? SHAPE_SLOWING : SHAPE_EMPTY;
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

// Finds a drip among handles that come and go, from the birth times of those still held.
static bool survivors_pile_up(struct study *study)
{
    const struct series *series = &study->series;
    struct stretch life = series_stretch(series, 0, series->now);
    if (life.fall == 0 && life.old_released == 0)
        return false; // The floor has told the same story more exactly.
    struct curve survivors;
    survivors_of(study, series->bytes, &survivors);
    double each =
        (double)series_level(series, series->count - 1).last / (double)last_point(series)->live;
    // The youngest survivors may just be waiting their turn. How long a turn lasts is unknown.
    for (int step = 0; study->old_age * pow(WAIT_STEP, step) <= series->now / 2.0; step++) {
        struct search search = search_of(study, &survivors, study->old_age * pow(WAIT_STEP, step));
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

// For a growing block, the history is replaced by a mended copy in `spare_rows`.
static enum growth_shape find_growth(struct study *study, struct history_row *spare_rows)
{
    // Samples are taken by size, so their bytes are steadier than their counts.
    study->series.bytes = study->site->estimated;
    enum growth_shape shape = shape_of_floor(study);
    // A drip under heavy turnover can pass for a backlog, but a backlog has no early survivors.
    if ((!shape_is_steady(shape) || shape == SHAPE_BACKLOG) && survivors_pile_up(study))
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
    if (study->freed_at_exit && 3 * ticks < study->series.now &&
        ticks < 2 * WEIGHTY_OLD_AGES * study->old_age)
        return SHAPE_LAST_PHASE;
    // Loading an index and then waiting for queries looks just like a leak whose load has ended.
    bool from_start = trend->from < study->old_age;
    bool all_its_work = timeline_allocations(study->timeline, trend->from, trend->to) <
                        WORK_PER_HANDLE * (double)last_point(&study->series)->live;
    return from_start && all_its_work && study->series.now - trend->to > ticks ? SHAPE_PAUSED
                                                                               : shape;
}

// For a site with no sustained growth: whether it has settled, and how.
static enum growth_shape settled_shape(struct study *study, bool slowing, struct growth *growth)
{
    struct series series = in_units(study, kind_traits[study->site->kind].sized);
    double now = series.now;
    bool young = now <= study->old_age;
    double recently = young ? floor(now / 2) : now - MAX(study->old_age, now / 4);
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
        growth->unbroken = (double)floor.count >= LEAST_TICKS && pause < SHUTDOWN_LAG_TICKS &&
                           curve_growth(&floor, (start + now) / 2, now) >
                               KEPT_PACE * curve_growth(&floor, start + 1, (start + now) / 2);
        if (slowing && gained < SHUTDOWN_SHARE * held)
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
    double from = trend->episodes >= 4 * DOUBTFUL_EPISODES ? trend->from + trend_ticks(trend) / 2
                                                           : trend->from;
    double hours = timeline_seconds(study->timeline, from, trend->to) / 3600;
    for (int in_bytes = 0; in_bytes <= 1; in_bytes++) {
        struct curve curve;
        if (growth->shape == SHAPE_DRIP)
            survivors_of(study, in_bytes, &curve);
        else
            curve_of_floor(&curve, in_bytes ? &bytes : &counts);
        *(in_bytes ? &growth->gain.bytes : &growth->gain.live) =
            llround(curve_growth(&curve, trend->from, trend->to));
        *(in_bytes ? &growth->bytes_per_hour : &growth->per_hour) =
            hours > 0 ? curve_growth(&curve, from, trend->to) / hours : 0;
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
        since * 3 <= now) {
        study.trend = (struct trend){.from = since, .to = now};
        bool turns_over = series_stretch(&study.series, since, now).old_released > 0;
        growth.shape = turns_over ? SHAPE_TURNOVER : SHAPE_STARTUP;
    } else {
        spare_rows = g_new(struct history_row, study.series.count);
        growth.shape = allow_for_stages(&study, find_standing_growth(&study, spare_rows));
        if (growth.shape < SHAPE_LOAD)
            growth.shape = settled_shape(&study, growth.shape == SHAPE_SLOWING, &growth);
    }
    measure_figures(&study, &growth);
    return growth;
}
