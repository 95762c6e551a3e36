// More kinds, under less regular load. The rules were tuned on these too.
#include "actor.h"

#include <math.h>

// Load that switches at random between quiet and busy.
static double moody(struct actor *a)
{
    if (uniform(a) < 1 / scale(a, 20, 5, 30))
        a->memory[3] = !a->memory[3];
    return a->memory[3] ? 1.7 : between(a, 21, 0, 0.6);
}

// Load that climbs and falls back in straight lines.
static double triangle(const struct actor *a, double shortest, double longest)
{
    double phase = fmod(a->step / scale(a, 20, shortest, longest) + between(a, 21, 0, 1), 1);
    return 0.1 + 3.6 * fmin(phase, 1 - phase);
}

static void staged_startup(struct actor *a)
{
    int gap = (int)between(a, 0, 3, 12);
    if (a->step % gap == 0 && a->step < gap * between(a, 1, 2, 7))
        hold(a, 1 + poisson(a, amount(a, 2, 3, 400)), FOREVER);
}

static void startup_with_scratch(struct actor *a)
{
    double loading = between(a, 0, 5, 50);
    if (a->step < loading) {
        hold(a, poisson(a, amount(a, 1, 1, 40)), FOREVER);
        hold(a, poisson(a, amount(a, 2, 1, 80)), loading - a->step);
    }
}

static void per_thread_state(struct actor *a)
{
    for (int thread = 0; thread < scale(a, 0, 2, 32); thread++)
        if (uniform(a) < 1 / scale(a, 1, 3, 40))
            cache_get(a, thread, FOREVER, EVICT_LRU);
}

static void s_shaped_warm_up(struct actor *a)
{
    double share =
        1 / (1 + exp((between(a, 0, 0.15, 0.55) - progress(a)) / scale(a, 1, 0.02, 0.09)));
    hold(a, (int)(share * amount(a, 2, 20, 3000)) - a->held.count, FOREVER);
}

static void pool_that_doubles_to_a_cap(struct actor *a)
{
    int doublings = (int)(fmin(1, progress(a) / between(a, 0, 0.1, 0.6)) * between(a, 1, 4, 9));
    hold(a, (1 << doublings) - a->held.count, FOREVER);
}

static void hash_table_that_settles(struct actor *a)
{
    double entries = scale(a, 0, 500, 50000) * (1 - exp(-progress(a) / scale(a, 1, 0.05, 0.3)));
    resize(a, (size_t)8 << (int)log2(entries + 16));
}

static void pool_with_lifetimes(struct actor *a)
{
    while (a->held.count < amount(a, 0, 5, 100))
        hold(a, 1, scale(a, 1, 20, 150) * (0.7 + 0.6 * uniform(a)));
}

static void pool_with_idle_timeout(struct actor *a)
{
    int busy = poisson(a, amount(a, 0, 4, 100) * moody(a));
    hold(a, busy - a->held.count, FOREVER);
    for (int i = 0; i < busy; i++)
        a->held.at[i].expires = a->step + (int)scale(a, 1, 10, 60);
}

static void cache_with_a_byte_budget(struct actor *a)
{
    double rate = amount(a, 0, 1, 30);
    for (int n = poisson(a, rate); n > 0; n--)
        a->memory[0] += (double)hold_bytes(a, 1 + (size_t)exponential(a, 500), FOREVER)->bytes;
    while (a->memory[0] > 500 * rate * a->steps * scale(a, 1, 0.05, 0.7)) {
        a->memory[0] -= (double)a->held.at[0].bytes;
        release_oldest(a, 1);
    }
}

static void cache_with_sliding_expiry(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 2, 40)); n > 0; n--) {
        int key = zipf(a, (int)amount(a, 1, 100, 5000), between(a, 2, 0.5, 1.3));
        cache_get(a, key, FOREVER, EVICT_LRU)->expires = a->step + (int)scale(a, 3, 8, 60);
    }
}

static void cache_with_drifting_keys(struct actor *a)
{
    int capacity = (int)amount(a, 0, 20, 400);
    for (int n = poisson(a, capacity / scale(a, 1, 5, 40)); n > 0; n--) {
        int newest = (int)(a->step * capacity / scale(a, 2, 20, 100));
        cache_get(a, newest - zipf(a, 3 * capacity, 0.6), capacity, EVICT_LRU);
    }
}

static void direct_mapped_cache(struct actor *a)
{
    int slots = (int)amount(a, 0, 16, 512);
    for (int n = poisson(a, slots / scale(a, 1, 5, 60)); n > 0; n--) {
        int slot = (int)(uniform(a) * slots);
        release(a, (int)(cache_get(a, slot, FOREVER, EVICT_LRU) - a->held.at));
        cache_get(a, slot, FOREVER, EVICT_LRU);
    }
}

static void two_generation_cache(struct actor *a)
{
    if (every(a, (int)scale(a, 0, 15, 70))) {
        release_oldest(a, (int)a->memory[0]);
        a->memory[0] = a->held.count;
    }
    hold(a, arrivals(a, amount(a, 1, 0.5, 20)), FOREVER);
}

static void swept_cache(struct actor *a)
{
    hold(a, poisson(a, amount(a, 0, 1, 30)), FOREVER);
    if (every(a, (int)scale(a, 1, 10, 50)))
        for (int i = a->held.count; i-- > 0;)
            if (uniform(a) < between(a, 2, 0.5, 0.9))
                release(a, i);
}

static void late_cache(struct actor *a)
{
    double rate = amount(a, 0, 1, 30);
    if (progress(a) > between(a, 1, 0.2, 0.55))
        hold(a, arrivals(a, rate), FOREVER);
    release_oldest(a, a->held.count - (int)(rate * a->steps * between(a, 2, 0.05, 0.3)));
}

// As in an index that merges every few segments into one.
static void merging_segments(struct actor *a)
{
    int fan = (int)between(a, 0, 3, 8);
    for (int n = arrivals(a, scale(a, 1, 0.2, 3)); n > 0; n--) {
        for (int flushes = (int)++a->memory[0]; flushes % fan == 0; flushes /= fan)
            release_newest(a, fan - 1);
        hold_bytes(a, 256, FOREVER);
    }
}

static void fill_then_drain(struct actor *a)
{
    double rate = amount(a, 0, 1, 40);
    double phase = fmod(a->step / scale(a, 1, 20, 120), 1);
    if (phase < 0.7)
        hold(a, poisson(a, rate), FOREVER);
    else
        release_oldest(a, (int)(3.5 * rate + 1));
}

static void reused_buffer(struct actor *a)
{
    a->memory[0] = every(a, (int)scale(a, 0, 10, 90)) ? 0 : a->memory[0] + exponential(a, 2000);
    resize(a, (size_t)a->memory[0] + 1);
}

static void daily_connections(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 1, 40) * triangle(a, 60, 300)); n > 0; n--)
        hold(a, 1, exponential(a, scale(a, 1, 2, 20)));
}

static void ramping_requests(struct actor *a)
{
    hold(a, arrivals(a, amount(a, 0, 3, 80) * (0.1 + progress(a))), scale(a, 1, 1, 12));
}

static void load_steps_up(struct actor *a)
{
    double factor = progress(a) > between(a, 0, 0.3, 0.8) ? between(a, 1, 2, 6) : 1;
    for (int n = poisson(a, amount(a, 2, 0.5, 15) * factor); n > 0; n--)
        hold(a, 1, scale(a, 3, 3, 25) * (0.5 + uniform(a)));
}

static void outage_and_recovery(struct actor *a)
{
    double rate = amount(a, 0, 1, 30);
    double since = progress(a) - between(a, 1, 0.1, 0.5);
    if (since < 0 || since > between(a, 2, 0.1, 0.3))
        release_oldest(a, poisson(a, rate * between(a, 3, 1.5, 4)));
    hold(a, poisson(a, rate), FOREVER);
}

static void leak_under_moody_load(struct actor *a)
{
    leak(a, poisson(a, amount(a, 0, 0.3, 40) * moody(a)));
}

static void share_of_requests(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 5, 100) * triangle(a, 30, 120)); n > 0; n--) {
        if (uniform(a) < scale(a, 1, 0.01, 0.2))
            leak(a, 1);
        else
            hold(a, 1, exponential(a, scale(a, 2, 0.5, 6)));
    }
}

static void nightly_job(struct actor *a)
{
    if (every(a, (int)scale(a, 0, 10, 50))) {
        hold(a, poisson(a, amount(a, 1, 5, 500)), scale(a, 2, 1, 8));
        leak(a, 1 + poisson(a, amount(a, 3, 1, 50)));
    }
}

static void reconnect_storms(struct actor *a)
{
    if (uniform(a) < 1 / between(a, 0, 8, 25))
        leak(a, (int)fmin(2000, amount(a, 1, 1, 20) * pow(uniform(a), -1 / 1.5)));
}

static void error_with_several_blocks(struct actor *a)
{
    leak(a, poisson(a, scale(a, 0, 0.04, 0.15)) * (int)between(a, 1, 1, 6));
}

static void onset_after_a_plateau(struct actor *a)
{
    if (progress(a) < between(a, 0, 0.02, 0.25))
        hold(a, arrivals(a, amount(a, 1, 0.5, 20)), FOREVER);
    if (progress(a) > between(a, 2, 0.4, 0.72))
        leak(a, arrivals(a, amount(a, 3, 0.4, 20)));
}

static void rate_that_changes(struct actor *a)
{
    double factor = progress(a) > between(a, 0, 0.25, 0.6) ? scale(a, 1, 0.3, 5) : 1;
    leak(a, arrivals(a, amount(a, 2, 0.5, 30) * factor));
}

static void compounding(struct actor *a)
{
    leak(a, arrivals(a, amount(a, 0, 0.1, 3) * exp(between(a, 1, 1, 3.5) * progress(a))));
}

static void map_of_unique_keys(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 2, 20)); n > 0; n--) {
        if (uniform(a) < between(a, 1, 0.1, 0.6))
            leak(a, 1);
        else
            cache_get(a, zipf(a, (int)amount(a, 2, 20, 200), 0.7), FOREVER, EVICT_LRU);
    }
}

static void expiry_that_falls_behind(struct actor *a)
{
    double rate = amount(a, 0, 2, 30);
    int period = (int)scale(a, 1, 5, 30);
    hold(a, poisson(a, rate), FOREVER);
    if (every(a, period))
        release_oldest(a, (int)(rate * period * between(a, 2, 0.3, 0.8)));
}

static void consumer_slows_down(struct actor *a)
{
    double rate = amount(a, 0, 3, 50);
    double speed = progress(a) < between(a, 1, 0.1, 0.6) ? 1.5 : between(a, 2, 0.2, 0.75);
    release_oldest(a, poisson(a, rate * speed));
    hold(a, poisson(a, rate), FOREVER);
}

static void backlog_served_at_random(struct actor *a)
{
    double rate = amount(a, 0, 2, 30);
    hold(a, poisson(a, rate), FOREVER);
    for (int n = poisson(a, rate * between(a, 1, 0.3, 0.8)); n > 0 && a->held.count; n--)
        release(a, (int)(uniform(a) * a->held.count));
}

static void stack_that_never_unwinds(struct actor *a)
{
    double rate = amount(a, 0, 2, 40);
    hold(a, poisson(a, rate), FOREVER);
    release_newest(a, poisson(a, rate * between(a, 1, 0.5, 0.88)));
}

static void array_grown_by_chunks(struct actor *a)
{
    a->memory[0] += exponential(a, 1 / scale(a, 0, 2, 25));
    resize(a, (size_t)(1 + a->memory[0]) * (size_t)scale(a, 1, 512, 65536));
}

static void logs_that_are_never_trimmed(struct actor *a)
{
    if (a->step == 0)
        hold(a, (int)scale(a, 0, 2, 60), FOREVER);
    for (int n = poisson(a, scale(a, 1, 0.5, 20)); n > 0; n--) {
        int log = (int)(uniform(a) * a->held.count);
        size_t bytes = a->held.at[log].bytes + (size_t)exponential(a, scale(a, 2, 40, 1000));
        release(a, log);
        hold_bytes(a, bytes, FOREVER);
    }
}

static void pinned_entries(struct actor *a)
{
    cache_with_sliding_expiry(a);
    leak(a, poisson(a, amount(a, 10, 0.2, 4)));
}

static void missed_at_rotation(struct actor *a)
{
    two_generation_cache(a);
    leak(a, poisson(a, amount(a, 1, 0.5, 20) * scale(a, 10, 0.1, 0.5)));
}

static void lost_from_a_pool(struct actor *a)
{
    pool_with_idle_timeout(a);
    leak(a, poisson(a, amount(a, 10, 0.1, 2)));
}

static void few_slots_replaced_at_random(struct actor *a)
{
    int slots = (int)scale(a, 0, 8, 60);
    for (int n = arrivals(a, slots / scale(a, 1, 15, 50)); n > 0; n--) {
        int slot = (int)(uniform(a) * slots);
        if (slot < a->held.count)
            release(a, slot);
        hold(a, 1, FOREVER);
    }
}

static void small_pools_beside_churn(struct actor *a)
{
    hold(a, poisson(a, scale(a, 0, 0.2, 3)), scale(a, 1, 1, 10));
    if (progress(a) < between(a, 2, 0.3, 0.6))
        hold(a, arrivals(a, scale(a, 3, 0.05, 0.3)), FOREVER);
}

static void interned_after_copying(struct actor *a)
{
    int keys = (int)amount(a, 0, 10, 300);
    for (int n = poisson(a, keys / scale(a, 1, 2, 20)); n > 0; n--) {
        hold(a, 1, 1);
        cache_get(a, zipf(a, keys, between(a, 2, 0, 0.99)), FOREVER, EVICT_LRU);
    }
}

static void early_return(struct actor *a)
{
    hold(a, poisson(a, amount(a, 0, 2, 20)), 1);
    leak(a, poisson(a, scale(a, 1, 0.04, 0.2)));
}

const struct behaviour varied_behaviours[] = {
    {"staged start-up", false, staged_startup},
    {"start-up with scratch data", false, startup_with_scratch},
    {"per-thread state", false, per_thread_state},
    {"S-shaped warm-up", false, s_shaped_warm_up},
    {"pool that doubles to a cap", false, pool_that_doubles_to_a_cap},
    {"hash table that settles", false, hash_table_that_settles, true},
    {"pool with lifetimes", false, pool_with_lifetimes},
    {"pool with an idle timeout", false, pool_with_idle_timeout},
    {"cache with a byte budget", false, cache_with_a_byte_budget},
    {"cache with sliding expiry", false, cache_with_sliding_expiry},
    {"cache with drifting keys", false, cache_with_drifting_keys},
    {"direct-mapped cache", false, direct_mapped_cache},
    {"two-generation cache", false, two_generation_cache},
    {"swept cache", false, swept_cache},
    {"cache that starts late", false, late_cache},
    {"merging segments", false, merging_segments},
    {"fill, then drain", false, fill_then_drain},
    {"reused buffer", false, reused_buffer, true},
    {"daily connections", false, daily_connections},
    {"ramping requests", false, ramping_requests},
    {"load that steps up", false, load_steps_up},
    {"outage and recovery", false, outage_and_recovery},
    {"few slots replaced at random", false, few_slots_replaced_at_random},
    {"small pools beside churn", false, small_pools_beside_churn},
    {"interned after copying", false, interned_after_copying},
    {"early return", true, early_return},
    {"leak under moody load", true, leak_under_moody_load},
    {"share of requests", true, share_of_requests},
    {"nightly job", true, nightly_job},
    {"reconnect storms", true, reconnect_storms},
    {"error with several blocks", true, error_with_several_blocks},
    {"onset after a plateau", true, onset_after_a_plateau},
    {"rate that changes", true, rate_that_changes},
    {"compounding", true, compounding},
    {"map of unique keys", true, map_of_unique_keys},
    {"expiry that falls behind", true, expiry_that_falls_behind},
    {"consumer that slows down", true, consumer_slows_down},
    {"backlog served at random", true, backlog_served_at_random},
    {"stack that never unwinds", true, stack_that_never_unwinds},
    {"array grown by chunks", true, array_grown_by_chunks, true},
    {"logs that are never trimmed", true, logs_that_are_never_trimmed, true},
    {"pinned cache entries", true, pinned_entries},
    {"missed at rotation", true, missed_at_rotation},
    {"lost from a pool", true, lost_from_a_pool},
    {0},
};
