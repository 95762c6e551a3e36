// Behaviours under load that wanders or comes in shifts. The rules were tuned on these.
#include "actor.h"

#include <math.h>

// Load that wanders about 1, and remembers where it was.
static double wander(struct actor *a)
{
    double pull = 1 / scale(a, 20, 3, 25);
    a->memory[3] += -pull * a->memory[3] + sqrt(6 * pull) * (2 * uniform(a) - 1);
    return exp(between(a, 21, 0.1, 0.6) * a->memory[3]);
}

// Work in shifts, with nothing between them.
static bool on_shift(const struct actor *a)
{
    return fmod(a->step / scale(a, 20, 12, 55) + between(a, 21, 0, 1), 1) <
           between(a, 22, 0.3, 0.8);
}

// A lifetime with a log-normal spread.
static double lifetime(struct actor *a, double median)
{
    return median *
           exp(between(a, 23, 0.2, 0.9) * 2 * (uniform(a) + uniform(a) + uniform(a) - 1.5));
}

static void dictionary_read_from_disk(struct actor *a)
{
    if (progress(a) < between(a, 0, 0.03, 0.45))
        hold(a, poisson(a, amount(a, 1, 2, 100) * wander(a)), FOREVER);
}

static void plugin_loaded_on_demand(struct actor *a)
{
    if (a->step == 0 || a->step == (int)(a->steps * between(a, 0, 0.2, 0.95)))
        hold(a, 1 + poisson(a, amount(a, 1, 2, 500)), FOREVER);
}

static void statement_cache(struct actor *a)
{
    for (int n = poisson(a, scale(a, 0, 5, 100) * wander(a)); n > 0; n--)
        cache_get(a, zipf(a, (int)scale(a, 1, 8, 120), between(a, 2, 0.6, 1.4)), FOREVER,
                  EVICT_LRU);
}

static void memo_table(struct actor *a)
{
    hold(a, arrivals(a, amount(a, 0, 5, 400) / pow(1 + a->step, between(a, 1, 0.7, 1.5))), FOREVER);
}

static void free_list(struct actor *a)
{
    hold(a, (int)(amount(a, 0, 10, 500) * wander(a)) - a->held.count, FOREVER);
}

static void slabs_up_to_a_quota(struct actor *a)
{
    int slabs = (int)scale(a, 0, 5, 30);
    int due = 1 + (int)(fmin(1, progress(a) / between(a, 1, 0.15, 0.72)) * slabs);
    hold(a, due * (int)amount(a, 2, 1, 64) - a->held.count, FOREVER);
}

static void ring_of_recent_events(struct actor *a)
{
    double rate = amount(a, 0, 0.3, 30);
    hold(a, on_shift(a) ? poisson(a, 2 * rate) : 0, FOREVER);
    release_oldest(a, a->held.count - (int)(rate * a->steps * scale(a, 1, 0.05, 0.55)) - 1);
}

static void cache_between_watermarks(struct actor *a)
{
    double rate = amount(a, 0, 1, 30);
    double high = rate * a->steps * scale(a, 1, 0.08, 0.6);
    hold(a, poisson(a, rate * wander(a)), FOREVER);
    if (a->held.count > high)
        while (a->held.count > high * between(a, 2, 0.6, 0.95))
            release(a, (int)(uniform(a) * uniform(a) * a->held.count));
}

static void cache_that_stops_admitting(struct actor *a)
{
    int capacity = (int)amount(a, 0, 20, 600);
    for (int n = poisson(a, capacity / scale(a, 1, 8, 90)); n > 0 && a->held.count < capacity; n--)
        cache_get(a, zipf(a, 20 * capacity, 0.5), FOREVER, EVICT_LRU);
}

static void cache_with_two_ttls(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 1, 30)); n > 0; n--)
        hold(a, 1,
             uniform(a) < between(a, 1, 0.6, 0.95) ? scale(a, 2, 2, 12) : scale(a, 3, 30, 100));
}

static void cache_with_invalidations(struct actor *a)
{
    int capacity = (int)amount(a, 0, 30, 400);
    for (int n = poisson(a, capacity / scale(a, 1, 3, 30)); n > 0; n--)
        cache_get(a, zipf(a, 5 * capacity, between(a, 2, 0.4, 0.99)), capacity, EVICT_LRU);
    for (int n = poisson(a, a->held.count / scale(a, 3, 20, 200)); n > 0 && a->held.count; n--)
        release(a, (int)(uniform(a) * a->held.count));
}

static void sliding_window(struct actor *a)
{
    int bucket = (int)scale(a, 0, 4, 25);
    hold(a, poisson(a, amount(a, 1, 0.5, 30) * wander(a)),
         bucket * (int)between(a, 2, 2, 6) - a->step % bucket);
}

static void flush_at_a_size(struct actor *a)
{
    double rate = amount(a, 0, 1, 50);
    hold(a, poisson(a, rate * wander(a)), FOREVER);
    if (a->held.count > rate * scale(a, 1, 6, 90))
        release_oldest(a, FOREVER);
}

static void index_rebuilt_beside_the_old(struct actor *a)
{
    int period = (int)scale(a, 0, 25, 90);
    int building = (int)(period * between(a, 1, 0.1, 0.6));
    if (a->step % period < building)
        hold(a, poisson(a, amount(a, 2, 2, 60)), period + building - a->step % period);
}

static void collected_garbage(struct actor *a)
{
    if (a->step == 0)
        hold(a, (int)amount(a, 0, 20, 800), FOREVER);
    hold(a, poisson(a, amount(a, 0, 20, 800) / scale(a, 1, 8, 80) * wander(a)), FOREVER);
    if (a->held.count > 2 * amount(a, 0, 20, 800))
        release_newest(a, (int)(a->held.count * (0.45 + 0.1 * uniform(a))));
}

static void keep_alive_clients(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 0.3, 20) * wander(a)); n > 0; n--)
        hold(a, 1, lifetime(a, scale(a, 1, 3, 35)));
}

static void flash_crowd(struct actor *a)
{
    double distance = (progress(a) - between(a, 0, 0.2, 1)) / scale(a, 1, 0.04, 0.2);
    for (int n = poisson(a, amount(a, 2, 0.5, 10) * (1 + 8 * exp(-distance * distance))); n > 0;
         n--)
        hold(a, 1, lifetime(a, scale(a, 3, 2, 15)));
}

static void queue_with_back_pressure(struct actor *a)
{
    double rate = amount(a, 0, 2, 40);
    release_oldest(a, poisson(a, rate / 2));
    hold(a,
         (int)fmin(poisson(a, rate), rate / 2 * a->steps * scale(a, 1, 0.05, 0.65) - a->held.count),
         FOREVER);
}

static void buffer_with_a_ceiling(struct actor *a)
{
    double rate = scale(a, 0, 100, 10000);
    a->memory[0] += exponential(a, rate);
    resize(a, 1 + (size_t)fmin(a->memory[0], rate * a->steps * between(a, 1, 0.1, 0.7)));
}

static void leak_that_was_mended(struct actor *a)
{
    if (progress(a) < between(a, 0, 0.3, 0.7))
        hold(a, arrivals(a, amount(a, 1, 0.5, 30)), FOREVER);
    else
        release_oldest(a, (int)(a->held.count * between(a, 2, 0.05, 1)));
}

static void leak_under_wandering_load(struct actor *a)
{
    leak(a, poisson(a, amount(a, 0, 0.15, 40) * wander(a)));
}

static void leak_in_shifts(struct actor *a)
{
    leak(a, on_shift(a) ? arrivals(a, amount(a, 0, 0.5, 40)) : 0);
}

static void every_nth_request(struct actor *a)
{
    double rate = amount(a, 0, 4, 100);
    for (int n = poisson(a, rate * wander(a)); n > 0; n--) {
        if ((int)++a->memory[0] % (int)(rate * scale(a, 1, 1, 28)) == 0)
            leak(a, 1);
        else
            hold(a, 1, lifetime(a, scale(a, 2, 0.5, 4)));
    }
}

static void timer_with_jitter(struct actor *a)
{
    if (a->step >= a->memory[0]) {
        a->memory[0] += scale(a, 0, 5, 45) * (0.7 + 0.6 * uniform(a));
        leak(a, (int)(1 + amount(a, 1, 1, 300) * (0.5 + uniform(a))));
    }
}

static void retries_after_a_peer_dies(struct actor *a)
{
    hold(a, poisson(a, amount(a, 0, 1, 20)), scale(a, 1, 1, 10));
    if (progress(a) > between(a, 2, 0.3, 0.72))
        leak(a, arrivals(a, amount(a, 3, 0.3, 10)));
}

static void subscribers_that_never_leave(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 1, 20) * wander(a)); n > 0; n--) {
        if (uniform(a) < scale(a, 1, 0.08, 0.5))
            leak(a, 1);
        else
            hold(a, 1, lifetime(a, scale(a, 2, 3, 25)));
    }
}

static void last_row_of_each_flush(struct actor *a)
{
    double rate = amount(a, 0, 1, 50);
    hold(a, poisson(a, rate * wander(a)), FOREVER);
    if (a->held.count > rate * scale(a, 1, 4, 28)) {
        release_oldest(a, FOREVER);
        leak(a, 1);
    }
}

static void replaced_without_release(struct actor *a)
{
    int capacity = (int)amount(a, 0, 20, 300);
    for (int n = poisson(a, capacity / scale(a, 1, 2, 25)); n > 0; n--)
        cache_get(a, zipf(a, 8 * capacity, between(a, 2, 0, 0.99)), capacity, EVICT_LRU);
    leak(a, poisson(a, amount(a, 3, 0.12, 4)));
}

static void drip_beside_a_window(struct actor *a)
{
    sliding_window(a);
    leak(a, poisson(a, amount(a, 1, 0.5, 30) * scale(a, 10, 0.15, 0.6)));
}

static void old_index_kept_at_rebuild(struct actor *a)
{
    int period = (int)scale(a, 0, 15, 50);
    if (a->step % period < period * between(a, 1, 0.1, 0.5))
        leak(a, poisson(a, amount(a, 2, 2, 60)));
}

static void backlog_under_wandering_load(struct actor *a)
{
    double rate = amount(a, 0, 2, 40);
    hold(a, poisson(a, rate * wander(a)), FOREVER);
    release_oldest(a, poisson(a, rate * between(a, 1, 0.25, 0.75)));
}

static void writer_that_works_in_shifts(struct actor *a)
{
    double rate = amount(a, 0, 2, 40);
    hold(a, arrivals(a, rate), FOREVER);
    release_oldest(a, on_shift(a) ? poisson(a, rate * between(a, 1, 0.5, 1)) : 0);
}

static void retention_that_lengthens(struct actor *a)
{
    hold(a, arrivals(a, amount(a, 0, 1, 30)), 2 + a->step * between(a, 1, 0.3, 2));
}

static void history_vector(struct actor *a)
{
    a->memory[0] += poisson(a, scale(a, 0, 1, 200) * wander(a));
    double factor = between(a, 1, 1.1, 2);
    resize(a, (size_t)(24 * pow(factor, ceil(log(a->memory[0] + 8) / log(factor)))));
}

static void output_that_nobody_reads(struct actor *a)
{
    if (progress(a) > between(a, 0, -0.3, 0.65))
        a->memory[0] += exponential(a, scale(a, 1, 100, 20000));
    resize(a, 4096 * (1 + (size_t)(a->memory[0] / 4096)));
}

static void copy_of_a_growing_list(struct actor *a)
{
    if (every(a, (int)scale(a, 0, 3, 25))) {
        release_oldest(a, FOREVER);
        hold(a, (int)(5 + a->step * amount(a, 1, 0.3, 5)), FOREVER);
    }
}

const struct behaviour uneven_behaviours[] = {
    {"dictionary read from disk", false, dictionary_read_from_disk},
    {"plugin loaded on demand", false, plugin_loaded_on_demand},
    {"statement cache", false, statement_cache},
    {"memo table", false, memo_table},
    {"free list", false, free_list},
    {"slabs up to a quota", false, slabs_up_to_a_quota},
    {"ring of recent events", false, ring_of_recent_events},
    {"cache between watermarks", false, cache_between_watermarks},
    {"cache that stops admitting", false, cache_that_stops_admitting},
    {"cache with two TTLs", false, cache_with_two_ttls},
    {"cache with invalidations", false, cache_with_invalidations},
    {"sliding window", false, sliding_window},
    {"flush at a size", false, flush_at_a_size},
    {"index rebuilt beside the old", false, index_rebuilt_beside_the_old},
    {"collected garbage", false, collected_garbage},
    {"keep-alive clients", false, keep_alive_clients},
    {"flash crowd", false, flash_crowd},
    {"queue with back-pressure", false, queue_with_back_pressure},
    {"buffer with a ceiling", false, buffer_with_a_ceiling, true},
    {"growth that was given back", false, leak_that_was_mended},
    {"leak under wandering load", true, leak_under_wandering_load},
    {"leak in shifts", true, leak_in_shifts},
    {"every nth request", true, every_nth_request},
    {"timer with jitter", true, timer_with_jitter},
    {"retries after a peer dies", true, retries_after_a_peer_dies},
    {"subscribers that never leave", true, subscribers_that_never_leave},
    {"last row of each flush", true, last_row_of_each_flush},
    {"replaced without release", true, replaced_without_release},
    {"drip beside a window", true, drip_beside_a_window},
    {"old index kept at rebuild", true, old_index_kept_at_rebuild},
    {"backlog under wandering load", true, backlog_under_wandering_load},
    {"writer that works in shifts", true, writer_that_works_in_shifts},
    {"retention that lengthens", true, retention_that_lengthens},
    {"history vector", true, history_vector, true},
    {"output that nobody reads", true, output_that_nobody_reads, true},
    {"copy of a growing list", true, copy_of_a_growing_list},
    {0},
};
