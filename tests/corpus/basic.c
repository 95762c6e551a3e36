// The plain kinds of leak and of sound site. The rules were tuned on these.
#include "actor.h"

#include <math.h>

// The step at a share of the run.
static int moment(const struct actor *a, int slot, double low, double high)
{
    return (int)(a->steps * between(a, slot, low, high));
}

// Load that swings about 1.
static double swell(const struct actor *a, double shortest, double longest)
{
    double angle = 2 * M_PI * (a->step / scale(a, 20, shortest, longest) + between(a, 21, 0, 1));
    return 1 + between(a, 22, 0.3, 0.95) * sin(angle);
}

static void startup_table(struct actor *a)
{
    if (a->step < scale(a, 0, 1, 25))
        hold(a, (int)amount(a, 1, 1, 300), FOREVER);
}

static void lazy_table(struct actor *a)
{
    int start = moment(a, 0, 0.05, 0.98);
    if (a->step >= start && a->step < start + scale(a, 1, 1, 20))
        hold(a, (int)amount(a, 2, 1, 200), FOREVER);
}

static void lazy_tables(struct actor *a)
{
    for (int table = 0; table < 3; table++) {
        int start = moment(a, table, 0, 1);
        if (a->step >= start && a->step < start + scale(a, 3, 1, 10))
            hold(a, (int)amount(a, 4, 1, 100), FOREVER);
    }
}

static void lazy_entries(struct actor *a)
{
    int keys = (int)amount(a, 0, 10, 800);
    for (int n = poisson(a, keys / (a->steps * between(a, 1, 0.03, 0.4))); n > 0; n--)
        cache_get(a, (int)(uniform(a) * keys), FOREVER, EVICT_LRU);
}

static void interned_words(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 3, 40)); n > 0; n--)
        cache_get(a, zipf(a, (int)amount(a, 1, 100, 2000), between(a, 2, 0.8, 1.5)), FOREVER,
                  EVICT_LRU);
}

static void warming_pool(struct actor *a)
{
    int size = (int)amount(a, 0, 4, 500);
    int wanted = arrivals(a, (double)size / moment(a, 1, 0.05, 0.7));
    hold(a, (int)fmin(wanted, size - a->held.count), FOREVER);
}

static void high_water_pool(struct actor *a)
{
    hold(a, poisson(a, amount(a, 0, 2, 200)) - a->held.count, FOREVER);
}

static void high_water_buffer(struct actor *a)
{
    a->memory[0] = fmax(a->memory[0], exponential(a, scale(a, 0, 100, 100000)));
    resize(a, (size_t)a->memory[0] + 1);
}

static void cache(struct actor *a, enum eviction eviction, double latest_full)
{
    int capacity = (int)amount(a, 10, 16, 500);
    double skew = between(a, 11, 0, 0.95);
    int keys = (int)(capacity * scale(a, 12, 4, 100));
    double rate = capacity / (a->steps * scale(a, 13, 0.03, latest_full));
    for (int n = arrivals(a, rate); n > 0; n--)
        cache_get(a, zipf(a, keys, skew), capacity, eviction);
}

static void lru_cache(struct actor *a)
{
    cache(a, EVICT_LRU, 0.45);
}

static void lfu_cache(struct actor *a)
{
    cache(a, EVICT_LFU, 0.45);
}

static void fifo_cache(struct actor *a)
{
    cache(a, EVICT_FIFO, 0.45);
}

static void random_cache(struct actor *a)
{
    cache(a, EVICT_RANDOM, 0.45);
}

static void flushed_cache(struct actor *a)
{
    cache(a, between(a, 0, 0, 1) < 0.5 ? EVICT_ALL : EVICT_HALF, 0.45);
}

static void ttl_cache(struct actor *a)
{
    hold(a, arrivals(a, amount(a, 10, 0.3, 30)), a->steps * scale(a, 11, 0.02, 0.6));
}

static void sessions(struct actor *a)
{
    for (int n = poisson(a, amount(a, 10, 0.2, 30)); n > 0; n--)
        hold(a, 1, exponential(a, scale(a, 11, 2, 50)));
}

static void long_tailed_sessions(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 0.5, 30)); n > 0; n--)
        hold(a, 1, scale(a, 1, 1, 5) * pow(uniform(a), -1 / between(a, 2, 1.3, 2.5)));
}

static void batch_of(struct actor *a, double longest)
{
    if (every(a, (int)scale(a, 10, 4, longest)))
        release_oldest(a, FOREVER);
    hold(a, arrivals(a, amount(a, 11, 1, 60)), FOREVER);
}

static void batches(struct actor *a)
{
    batch_of(a, 100);
}

static void uneven_batches(struct actor *a)
{
    if (a->step >= a->memory[0]) {
        release_oldest(a, FOREVER);
        a->memory[0] = a->step + scale(a, 0, 8, 60) * (0.4 + 1.2 * uniform(a));
        a->memory[1] = amount(a, 1, 1, 40) * (0.5 + uniform(a));
    }
    hold(a, poisson(a, a->memory[1]), FOREVER);
}

static void reloads(struct actor *a)
{
    if (a->step > 0 && !every(a, (int)scale(a, 10, 10, 90)))
        return;
    for (int i = 0; i < a->held.count; i++)
        a->held.at[i].expires = a->step + (int)between(a, 11, 1, 6);
    hold(a, (int)(amount(a, 12, 5, 2000) * (1 + between(a, 13, 0, 0.3) * uniform(a))), FOREVER);
}

static void swelling_load(struct actor *a)
{
    for (int n = poisson(a, amount(a, 0, 1, 60) * swell(a, 40, 400)); n > 0; n--)
        hold(a, 1, scale(a, 1, 1, 25) * (0.5 + uniform(a)));
}

static void elastic_pool(struct actor *a)
{
    int excess = a->held.count - (int)(amount(a, 0, 10, 1000) * swell(a, 30, 200));
    hold(a, -excess, FOREVER);
    if (between(a, 1, 0, 1) < 0.5)
        release_newest(a, excess);
    else
        release_oldest(a, excess);
}

static void steady_queue(struct actor *a)
{
    double rate = amount(a, 0, 1, 50);
    release_oldest(a, poisson(a, rate * between(a, 1, 1.1, 1.6)));
    hold(a, poisson(a, rate * swell(a, 10, 60)), FOREVER);
}

static void drip(struct actor *a)
{
    leak(a, arrivals(a, amount(a, 0, 0.2, 50)));
}

static void drip_under_swell(struct actor *a)
{
    leak(a, poisson(a, amount(a, 0, 0.3, 50) * swell(a, 20, 150)));
}

static void rare_error(struct actor *a)
{
    hold(a, poisson(a, between(a, 1, -3, 5)), scale(a, 2, 1, 4));
    leak(a, arrivals(a, scale(a, 0, 0.04, 0.2)));
}

static void bursts(struct actor *a)
{
    if (arrivals(a, 1 / between(a, 0, 8, 40)))
        a->memory[0] = a->step + scale(a, 1, 1, 4);
    if (a->step + 1 <= a->memory[0])
        leak(a, 1 + poisson(a, amount(a, 2, 2, 200)));
}

static void late_onset(struct actor *a)
{
    if (a->step >= moment(a, 0, 0.25, 0.75))
        leak(a, arrivals(a, amount(a, 1, 0.3, 50)));
}

static void drip_after_startup(struct actor *a)
{
    startup_table(a);
    leak(a, arrivals(a, amount(a, 5, 0.1, 10)));
}

static void quickening(struct actor *a)
{
    leak(a, poisson(a, amount(a, 0, 0.5, 50) * a->step / a->steps));
}

static void appended_buffer(struct actor *a)
{
    a->memory[0] += arrivals(a, scale(a, 0, 0.2, 20)) * scale(a, 1, 16, 512);
    resize(a, (size_t)a->memory[0] + 64);
}

static void doubling_buffer(struct actor *a)
{
    a->memory[0] += scale(a, 0, 50, 10000);
    a->memory[1] = fmax(a->memory[1], 64);
    while (a->memory[1] < a->memory[0])
        a->memory[1] *= between(a, 1, 0, 1) < 0.5 ? 1.5 : 2;
    resize(a, (size_t)a->memory[1]);
}

static void backlog(struct actor *a)
{
    double rate = amount(a, 0, 2, 60);
    hold(a, arrivals(a, rate), FOREVER);
    a->memory[0] += rate * between(a, 1, 0.3, 0.9);
    release_oldest(a, (int)a->memory[0]);
    a->memory[0] -= floor(a->memory[0]);
}

static void drip_in_cache(struct actor *a)
{
    cache(a, (enum eviction)between(a, 0, EVICT_LRU, EVICT_HALF + 1), 0.3);
    leak(a, poisson(a, amount(a, 1, 0.15, 5)));
}

static void drip_in_sessions(struct actor *a)
{
    for (int n = poisson(a, amount(a, 10, 1, 30)); n > 0; n--)
        hold(a, 1, scale(a, 11, 3, 40) * (0.5 + uniform(a)));
    leak(a, poisson(a, amount(a, 1, 0.15, 5)));
}

static void drip_in_batch(struct actor *a)
{
    batch_of(a, 50);
    leak(a, poisson(a, amount(a, 1, 0.1, 5)));
}

static void drip_at_reload(struct actor *a)
{
    if (a->step > 0 && !every(a, (int)scale(a, 0, 8, 35)))
        return;
    release_oldest(a, FOREVER);
    hold(a, (int)(amount(a, 1, 10, 1000) * (1 + between(a, 2, 0, 0.2) * uniform(a))), FOREVER);
    leak(a, (int)amount(a, 3, 1, 30));
}

const struct behaviour basic_behaviours[] = {
    {"start-up table", false, startup_table},
    {"lazy table", false, lazy_table},
    {"three lazy tables", false, lazy_tables},
    {"lazy entries", false, lazy_entries},
    {"interned words", false, interned_words},
    {"warming pool", false, warming_pool},
    {"high-water pool", false, high_water_pool},
    {"high-water buffer", false, high_water_buffer, true},
    {"LRU cache", false, lru_cache},
    {"LFU cache", false, lfu_cache},
    {"FIFO cache", false, fifo_cache},
    {"random-eviction cache", false, random_cache},
    {"flushed cache", false, flushed_cache},
    {"TTL cache", false, ttl_cache},
    {"sessions", false, sessions},
    {"long-tailed sessions", false, long_tailed_sessions},
    {"batches", false, batches},
    {"uneven batches", false, uneven_batches},
    {"reloads", false, reloads},
    {"swelling load", false, swelling_load},
    {"elastic pool", false, elastic_pool},
    {"steady queue", false, steady_queue},
    {"drip", true, drip},
    {"drip under swelling load", true, drip_under_swell},
    {"rare error path", true, rare_error},
    {"bursts", true, bursts},
    {"late onset", true, late_onset},
    {"drip after start-up", true, drip_after_startup},
    {"quickening drip", true, quickening},
    {"appended buffer", true, appended_buffer, true},
    {"doubling buffer", true, doubling_buffer, true},
    {"backlog", true, backlog},
    {"drip in a cache", true, drip_in_cache},
    {"drip among sessions", true, drip_in_sessions},
    {"drip in a batch", true, drip_in_batch},
    {"drip at each reload", true, drip_at_reload},
    {0},
};
