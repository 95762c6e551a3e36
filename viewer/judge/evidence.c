#include "judge/evidence.h"

#include "judge/parameters.h"

#include <math.h>

// Many caches are still filling after a minute, and few after an hour.
double evidence_weigh(double share, double old_ages)
{
    return share * CLAMP(old_ages / SEASONED_OLD_AGES, 1, SEASONED_WEIGHT);
}

static void measure_weight(struct evidence *evidence, const struct timeline *timeline,
                           const struct site_facts *site)
{
    const struct growth *growth = &evidence->growth;
    enum resource resource = kind_weighed_in(evidence->kind);
    const struct supply *supply = &timeline_process(timeline)->supplies[resource];
    // Every thread has a stack, so that tells a leak of them from a pool no better than their
    // count.
    double resident = kind_traits[evidence->kind].has_stack
                          ? 0
                          : MAX(0, 1 - site->untouched_bytes / (double)MAX(growth->held.bytes, 1));
    double gained = evidence->gained_bytes =
        site->bytes_gained_beside + resident * (double)growth->gain.bytes;
    double room = supply->limit ? (double)MAX(0, supply->limit - supply->used) + gained : 0;
    // A job that held far more in the stage before is not weighed down by this one.
    double ticks = growth->to_tick - growth->from_tick;
    evidence->holdings =
        MAX(gained, timeline_most_held(timeline, resource, growth->from_tick - ticks));
    // Handles that await a collector are weighed against all memory: their own total is often just
    // one pool.
    if (kind_traits[evidence->kind].awaits_collector)
        evidence->holdings = MAX(evidence->holdings, timeline_most_held(timeline, RESOURCE_MEMORY,
                                                                        growth->from_tick - ticks));
    double rest = MAX(gained, evidence->holdings - site->bytes_of_other_leaks);
    // Other leaks are set aside only for a site that dominates the rest, or a small cache beside a
    // large leak would gain weight.
    if (gained < DOMINANT_SHARE * rest)
        rest = evidence->holdings;
    double scale = room > 0 ? MIN(room, rest) : rest;
    evidence->near_limit = scale < rest;
    evidence->beside_other_leaks = rest < evidence->holdings;
    evidence->holdings = rest;
    evidence->share = gained / MAX(scale, LEAST_HOLDINGS);
    evidence->weight =
        evidence_weigh(evidence->share, ticks / timeline_process(timeline)->old_after_ticks);
}

// A cache holds each statement once for each connection.
static double pile_size(const struct evidence *evidence)
{
    const struct pile_facts *pile = &evidence->pile;
    double alike = (double)pile->copies / (double)MAX(evidence->growth.held.live, 1);
    switch (kind_traits[evidence->kind].pile) {
    case PILE_NEVER:
        return INFINITY;
    case PILE_ONLY_IF_HUGE:
        return evidence->provenance < CODE_COLLECTOR ? HOARD : INFINITY;
    case PILE_OF_DOZENS:
        return PILE_OF_THREADS;
    case PILE_BY_COUNT:
        return PILE_OF_COPIES;
    case PILE_UNLESS_RUNNING:
        return pile->finished ? PILE_OF_COPIES : PILE_OF_THREADS;
    case PILE_PER_CONNECTION:
        return fmin(HOARD, (PILE_OF_COPIES + (double)pile->connections) / alike);
    default:
        return fmin(PILE_OF_ANY, PILE_OF_COPIES / alike);
    }
}

// Objects that die in the old generation stay counted until that is collected, which may take
// hours, so a cache that evicts grows just as a leak does.
static bool is_uncollected(const struct timeline *timeline, const struct site_past *past,
                           const struct growth *growth)
{
    const struct process_facts *process = timeline_process(timeline);
    uint32_t collected_at = process->old_objects_collected_at;
    struct series series = {past->history, past->history_count, process->tick,
                            kind_traits[past->kind].sized};
    while (series.count > 0 && growth->freed_at_exit &&
           past->history[series.count - 1].tick > growth->to_tick)
        series.count--;
    int64_t tested = collected_at ? series_floor_since(&series, collected_at) : 0;
    if (!series.bytes)
        return (double)tested < UNLOADED_SHARE * (double)growth->held.live;
    return (double)tested < COLLECTED_SHARE * (double)growth->held.bytes;
}

// Threads, say, use up memory, but there is also a limit on their number.
static enum resource scarcest(const struct process_facts *process, enum kind kind)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct supply *supply = &process->supplies[resource];
        if (resource_traits[resource].measure == kind && resource_traits[resource].counted &&
            supply->limit && (double)supply->used >= EXHAUSTING_SHARE * (double)supply->limit &&
            !process->supplies[kind_traits[kind].resource].exhausted)
            return resource;
    }
    return kind_traits[kind].resource;
}

struct evidence evidence_measure(const struct timeline *timeline, const struct site_facts *site)
{
    const struct process_facts *process = timeline_process(timeline);
    struct evidence evidence = {
        .kind = site->past.kind,
        .growth = growth_measure(timeline, &site->past),
        .loss = site->loss,
        .pile = site->pile,
        .diagnosed = site->diagnosis ? site->diagnosis->verdict : VERDICT_BOUNDED,
        .provenance = site->provenance,
        .acquired = site->past.acquired,
        .estimated = site->past.estimated,
        .in_every_worker = site->in_every_worker,
    };
    const struct growth *growth = &evidence.growth;
    if (growth->shape >= SHAPE_SLOWING) {
        measure_weight(&evidence, timeline, site);
        evidence.pile_size = pile_size(&evidence);
        evidence.piled = !site->pile.in_use && (double)growth->gain.live >= evidence.pile_size;
    }
    evidence.long_lasting =
        growth->last_rise_tick - growth->from_tick >= WEIGHTY_OLD_AGES * process->old_after_ticks;
    if (evidence.loss.births == 0 && site->loss.lost.live > 0)
        evidence.loss.births =
            shape_is_steady(growth->shape) || 2 * site->loss.lost.live >= growth->held.live
                ? (uint32_t)MIN(growth->generations, site->loss.lost.live)
                : 1;

    enum resource resource = evidence.resource = scarcest(process, evidence.kind);
    const struct supply *supply = &process->supplies[resource];
    double held =
        resource_traits[resource].counted
            ? (double)growth->held.live
            : (double)growth->held.bytes - site->untouched_bytes + site->bytes_gained_beside;
    evidence.exhausting = supply->exhausted && held >= EXHAUSTING_SHARE * (double)supply->used;
    evidence.stopped_at_limit = supply->reached_at && growth->shape < SHAPE_TURNOVER &&
                                growth->from_tick + RISING_TICKS >= supply->reached_at;
    // A collector can keep a process alive in a heap that is full, where nothing grows any more.
    evidence.stopped_at_limit |= kind_traits[evidence.kind].collected &&
                                 growth->shape == SHAPE_LEVELLED &&
                                 held >= COLLECTED_SHARE * (double)supply->used;
    evidence.crowding = resource_traits[resource].counted && supply->limit > 0 &&
                        held >= EXHAUSTING_SHARE * (double)supply->limit;
    evidence.uncollected = kind_traits[evidence.kind].collected && shape_is_steady(growth->shape) &&
                           site->reached_bytes < COLLECTED_SHARE * (double)growth->held.bytes &&
                           is_uncollected(timeline, &site->past, growth);
    if (kind_traits[evidence.kind].awaits_collector) {
        evidence.uncollected = !site->pile.reached && is_uncollected(timeline, &site->past, growth);
        // What class loaders hold has no site, so only their number can speak.
        evidence.exhausting |= supply->exhausted && !kind_traits[evidence.kind].sized &&
                               (double)growth->held.live >= PILE_OF_ANY;
        evidence.exhausting &= !evidence.uncollected;
        evidence.piled &= !evidence.uncollected;
    }
    // Until the old generation is first collected, any amount of promoted garbage looks the same.
    if (evidence.uncollected && !process->old_objects_collected_at)
        evidence.long_lasting = false;
    // A program that drops its whole heap on the way out has not been losing blocks.
    evidence.dropped_at_exit = site->loss.at_exit && site->loss.lost_before == 0 &&
                               (site->loss.older_than_scan_before ||
                                (double)process->sites_with_losses >= WHOLESALE_SITES);
    return evidence;
}
