#include "judge/verdict.h"

#include "judge/growth.h"
#include "ledger/span.h"

#include <math.h>

static const struct {
    const char *name;
    enum verdict verdict;
    double confidence;
} patterns[PATTERN_COUNT] = {
    [PATTERN_EMPTY] = {"empty", VERDICT_BOUNDED, 0},
    [PATTERN_TOO_EARLY] = {"too early", VERDICT_UNDECIDED, 0.1},
    [PATTERN_STARTUP] = {"start-up", VERDICT_BOUNDED, 0},
    [PATTERN_LEVELLED] = {"levelled off", VERDICT_BOUNDED, 0.02},
    [PATTERN_TURNOVER] = {"turnover", VERDICT_BOUNDED, 0.02},
    [PATTERN_SLOWING] = {"slowing", VERDICT_BOUNDED, 0.1},
    [PATTERN_RISING] = {"rising", VERDICT_UNDECIDED, 0.3},
    [PATTERN_EXHAUSTED] = {"exhausted", VERDICT_SUSPECT, 0.7},
    [PATTERN_LAST_PHASE] = {"last phase", VERDICT_UNDECIDED, 0.4},
    [PATTERN_PAUSED] = {"paused", VERDICT_UNDECIDED, 0.45},
    [PATTERN_LOAD] = {"rising load", VERDICT_UNDECIDED, 0.2},
    [PATTERN_ACCUMULATING] = {"accumulating", VERDICT_LEAK, 0.98},
    [PATTERN_HIDDEN] = {"drip", VERDICT_LEAK, 0.92},
    [PATTERN_BACKLOG] = {"backlog", VERDICT_LEAK, 0.92},
    [PATTERN_REBUILT] = {"growing set", VERDICT_LEAK, 0.85},
    [PATTERN_GROWING_BLOCK] = {"growing block", VERDICT_LEAK, 0.95},
    [PATTERN_UNREACHABLE] = {"unreachable", VERDICT_LEAK, 1},
};

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {"bounded", "undecided", "suspect", "leak"};
    return names[verdict];
}

const char *pattern_name(enum pattern pattern)
{
    return patterns[pattern].name;
}

static uint32_t count_generations(const struct site_facts *site, uint32_t now)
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

// Freeing everything on the way out proves nothing about a daemon, so a brief fall that ends with
// the process is left out of its history.
static void set_shutdown_aside(struct subject *subject)
{
    const struct process_facts *process = timeline_process(subject->timeline);
    struct series *series = &subject->series;
    const struct history_row *rows = series->rows;
    if (process->ending != ENDING_ORDERLY)
        return;
    size_t first = series->count;
    uint32_t last_fall = 0;
    for (size_t i = series->count - 1; i > 0; i--) {
        const struct history_point *before = &rows[i - 1].point;
        if (rows[i].point.live > before->live || rows[i].point.bytes > before->bytes ||
            rows[i].first_tick + MAX(process->old_after_ticks, process->tick / 8) < process->tick)
            break;
        if (rows[i].point.live < before->live) {
            first = i;
            last_fall = MAX(last_fall, rows[i].tick);
        }
    }
    if (first == series->count || last_fall + MAX(4, process->tick / 50) < process->tick)
        return;
    struct series working = {rows, first, rows[first].first_tick - 1};
    int64_t held = rows[first - 1].point.live;
    int64_t freed = held - rows[series->count - 1].point.live;
    subject->tidied =
        2 * freed >= held || freed > 2 * series_stretch(&working, 0, working.now).fall;
    if (subject->tidied)
        *series = working;
}

// For a growing block, the subject's history is replaced by a mended copy in `spare_rows`.
static struct growth find_growth(struct subject *subject, struct history_row *spare_rows)
{
    // Samples are taken by size, so their bytes are steadier than their counts.
    struct subject view = *subject;
    view.series.bytes = subject->site->estimated;
    struct growth floor = growth_of_floor(&view);
    if (floor.pattern > PATTERN_LOAD && floor.pattern != PATTERN_BACKLOG)
        return floor;
    // A drip under heavy turnover can pass for a backlog, but a backlog has no early survivors.
    struct growth other = growth_of_survivors(&view);
    if (other.pattern > PATTERN_LOAD)
        return other;
    if (floor.pattern == PATTERN_BACKLOG || !kind_traits[subject->site->kind].sized)
        return floor;
    view.series = series_without_blips(&subject->series, spare_rows);
    view.series.bytes = true;
    other = growth_of_floor(&view);
    if (other.pattern == PATTERN_GROWING_BLOCK) {
        *subject = view;
        return other;
    }
    return floor.pattern == PATTERN_EMPTY && other.pattern < PATTERN_LOAD ? other : floor;
}

// For a site with no sustained growth: whether it has settled, and how.
static enum pattern settled_pattern(const struct subject *subject, bool slowing)
{
    struct series series = subject->series;
    series.bytes = kind_traits[subject->site->kind].sized;
    double now = series.now;
    double old_after = timeline_process(subject->timeline)->old_after_ticks;
    double recently = MAX(0, now - MAX(old_after, now / 4));
    struct stretch life = series_stretch(&series, 0, now);
    double held = (double)series_level(&series, series.count - 1).last;
    double gained = held - (double)series_stretch(&series, 0, recently).peak;
    if (gained > (double)life.fall) {
        if (slowing && gained < held / 6)
            return PATTERN_SLOWING;
        struct curve floor;
        curve_of_floor(&floor, &series);
        struct trend trend = curve_trend(&floor, 0, now);
        if (now - trend.last_rise <
            (trend.episodes > 2 ? MAX(old_after, trend.usual_pause) : old_after))
            return PATTERN_RISING;
    }
    return life.fall || life.old_released ? PATTERN_TURNOVER : PATTERN_LEVELLED;
}

static void gather_evidence(struct judgement *judgement, struct series series, double from,
                            double to)
{
    judgement->from_tick = (uint32_t)from;
    judgement->to_tick = (uint32_t)to;
    series.bytes = false;
    judgement->floor_from = series_floor_since(&series, judgement->from_tick);
    judgement->floor_to = series_floor_since(&series, judgement->to_tick);
    judgement->old_released = series_stretch(&series, from, series.now).old_released;
    series.bytes = true;
    judgement->floor_bytes_from = series_floor_since(&series, judgement->from_tick);
    judgement->floor_bytes_to = series_floor_since(&series, judgement->to_tick);
}

static void measure_rates(struct judgement *judgement, const struct subject *subject,
                          const struct growth *growth)
{
    const struct site_facts *site = subject->site;
    const struct trend *trend = &growth->trend;
    struct curve curve;
    double per_hour[2];
    for (int bytes = 0; bytes < 2; bytes++) {
        struct series series = subject->series;
        series.bytes = bytes;
        if (growth->pattern == PATTERN_HIDDEN)
            curve_of_survivors(&curve, site->cohorts, site->cohort_count,
                               timeline_process(subject->timeline)->tick, bytes);
        else
            curve_of_floor(&curve, &series);
        // The recent rate is the one to plan by, if there are enough rises to measure it.
        double from = trend->episodes >= 24 ? (trend->from + trend->to) / 2 : trend->from;
        per_hour[bytes] = 3600 * curve_growth(&curve, from, trend->to) /
                          timeline_seconds(subject->timeline, from, trend->to);
        if (growth->pattern == PATTERN_HIDDEN && !bytes)
            judgement->survivors = llround(curve_growth(&curve, trend->from, trend->to));
    }
    judgement->growth_per_hour = per_hour[0];
    judgement->growth_bytes_per_hour = per_hour[1];
}

// The last phase of a job grows and is then freed, just as a late leak is.
static bool is_last_phase(const struct subject *subject, const struct growth *growth)
{
    double ticks = growth->trend.to - growth->trend.from;
    return subject->tidied && growth->pattern == PATTERN_ACCUMULATING &&
           3 * ticks < subject->series.now && ticks < 2 * growth_least_ticks(subject) &&
           subject->site->cohort_count < growth->trend.episodes / 2;
}

static void judge_history(struct judgement *judgement, struct subject *subject)
{
    const struct process_facts *process = timeline_process(subject->timeline);
    set_shutdown_aside(subject);
    const struct series *series = &subject->series;
    const struct history_point *last = &series->rows[series->count - 1].point;
    judgement->held = last->live;
    judgement->held_bytes = last->bytes;
    judgement->freed_at_exit = subject->tidied;
    if (last->live <= 0)
        return;

    uint32_t since = series_level_since(series);
    // A kill may come too soon for proof, and still needs a suspect.
    int64_t exhausted = subject->site->kind == KIND_OBJECT && process->java_heap_exhausted
                            ? process->java_heap_exhausted
                            : process->memory_exhausted;
    bool ran_out = exhausted > 0 && last->bytes >= exhausted / 4 &&
                   since + process->old_after_ticks > series->now;
    if (series->now <= process->old_after_ticks) {
        judgement->pattern = ran_out ? PATTERN_EXHAUSTED : PATTERN_TOO_EARLY;
        gather_evidence(judgement, *series, 0, series->now);
        return;
    }
    if (since <= MAX(process->old_after_ticks, series->now / 16) && since * 3 <= series->now &&
        !growth_is_starved(subject)) {
        gather_evidence(judgement, *series, since, series->now);
        judgement->pattern = judgement->old_released ? PATTERN_TURNOVER : PATTERN_STARTUP;
        return;
    }

    g_autofree struct history_row *spare_rows = g_new(struct history_row, series->count);
    struct growth growth = find_growth(subject, spare_rows);
    if (growth.pattern >= PATTERN_PAUSED) {
        judgement->pattern = is_last_phase(subject, &growth) ? PATTERN_LAST_PHASE : growth.pattern;
        judgement->rises = growth.trend.episodes;
        gather_evidence(judgement, *series, growth.trend.from, growth.trend.to);
        if (judgement->pattern >= PATTERN_LOAD)
            measure_rates(judgement, subject, &growth);
        return;
    }
    ran_out |= growth_is_starved(subject) && 2 * last->old > last->live;
    judgement->pattern =
        ran_out ? PATTERN_EXHAUSTED : settled_pattern(subject, growth.pattern == PATTERN_SLOWING);
    gather_evidence(judgement, *series,
                    judgement->pattern == PATTERN_LEVELLED ? since : series->now / 2, series->now);
}

// Objects that die in a JVM's old generation stay counted until that is collected, which may take
// hours, so a cache that evicts grows just as a leak does. It is known to be one only when a
// collection has freed much of it.
static void allow_for_garbage(struct judgement *judgement, const struct subject *subject)
{
    struct series series = subject->series;
    series.bytes = true;
    uint32_t collected_at = timeline_process(subject->timeline)->old_objects_collected_at;
    int64_t tested = collected_at ? series_floor_since(&series, MIN(collected_at, series.now)) : 0;
    if (3 * tested >= 2 * judgement->held_bytes)
        return;
    judgement->may_be_garbage = true;
    bool evicts = 4 * series_stretch(&series, 0, series.now).old_released > judgement->held;
    judgement->verdict = evicts ? VERDICT_UNDECIDED : VERDICT_SUSPECT;
    judgement->confidence *= evicts ? 0.3 : 0.6;
}

struct judgement judge_site(const struct timeline *timeline, const struct site_facts *site)
{
    uint32_t now = timeline_process(timeline)->tick;
    struct judgement judgement = {.generations = count_generations(site, now)};
    struct subject subject = {timeline, site, {site->history, site->history_count, now}};
    if (site->history_count > 0)
        judge_history(&judgement, &subject);
    else if (judgement.generations > 0)
        judgement.pattern = PATTERN_TOO_EARLY;

    bool growing = patterns[judgement.pattern].verdict == VERDICT_LEAK;
    if (site->lost > 0)
        judgement.pattern = PATTERN_UNREACHABLE;
    judgement.verdict = patterns[judgement.pattern].verdict;
    judgement.confidence = patterns[judgement.pattern].confidence;
    if (site->lost > 0)
        judgement.confidence *= growing ? 1 : 0.7; // A one-off loss will not end the process.
    else if (growing)
        judgement.confidence *= 1 - 1.5 / judgement.rises;
    if (growing && site->kind == KIND_OBJECT)
        allow_for_garbage(&judgement, &subject);
    return judgement;
}
