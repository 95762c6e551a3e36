// Behaviours that were written after the rules were fixed. If you tune the rules to them, their
// figures mean nothing: move them to another set and write new ones.
#include "actor.h"

#include <math.h>

// Requests in this step. They come in clumps, as when one page fetches many things.
static int requests(struct actor *a, double rate)
{
    double clump = scale(a, 20, 1, 6);
    int count = 0;
    for (int n = poisson(a, rate / clump); n > 0; n--)
        count += 1 + poisson(a, clump - 1);
    return count;
}

static int any_held(struct actor *a)
{
    return (int)(uniform(a) * a->held.count);
}

// Holds this many, giving up any at random.
static void settle_at(struct actor *a, int count)
{
    hold(a, count - a->held.count, FOREVER);
    while (a->held.count > count)
        release(a, any_held(a));
}

// True once, at a share of the run between `low` and `high`.
static bool once(const struct actor *a, int slot, double low, double high)
{
    return a->step == (int)(a->steps * between(a, slot, low, high));
}

static void log_replayed_then_compacted(struct actor *a)
{
    if (progress(a) < between(a, 0, 0.1, 0.5))
        hold(a, requests(a, amount(a, 1, 1, 40)), FOREVER);
    else if (a->memory[0]++ == 0)
        settle_at(a, (int)(a->held.count * between(a, 2, 0.3, 0.9)));
}

static void table_filled_in_stages(struct actor *a)
{
    int stage = (int)(a->step / scale(a, 0, 3, 14));
    if (stage < between(a, 1, 3, 9))
        settle_at(a, (int)((stage + 1) * amount(a, 2, 2, 300)));
}

static void trie_of_a_fixed_vocabulary(struct actor *a)
{
    int words = (int)amount(a, 0, 30, 600);
    for (int n = requests(a, words / scale(a, 1, 8, 50)); n > 0; n--)
        cache_get(a, (int)(words * pow(uniform(a), between(a, 2, 1, 2))), FOREVER, EVICT_LRU);
}

static void pool_that_closes_half_its_gap(struct actor *a)
{
    if (every(a, (int)scale(a, 0, 3, 20)))
        hold(a, ((int)amount(a, 1, 16, 256) - a->held.count + 1) / 2, FOREVER);
}

static void pool_reopened_after_a_failover(struct actor *a)
{
    if (once(a, 0, 0.3, 0.9))
        release_oldest(a, FOREVER);
    double size = amount(a, 1, 8, 200);
    hold(a, (int)fmin(poisson(a, size / scale(a, 2, 5, 60)), size - a->held.count), FOREVER);
}

static void clock_cache(struct actor *a)
{
    int capacity = (int)amount(a, 0, 30, 400);
    for (int n = requests(a, capacity / scale(a, 1, 4, 40)); n > 0; n--) {
        while (a->held.count > capacity) {
            int hand = (int)a->memory[0]++ % a->held.count;
            if (a->held.at[hand].uses > 1)
                a->held.at[hand].uses = 1;
            else
                release(a, hand);
        }
        cache_get(a, zipf(a, 6 * capacity, between(a, 2, 0.3, 0.99)), FOREVER, EVICT_LRU);
    }
}

static void cache_that_evicts_its_newest(struct actor *a)
{
    double capacity = amount(a, 0, 30, 1000);
    hold(a, requests(a, capacity / scale(a, 1, 10, 120)), FOREVER);
    release_newest(a, a->held.count - (int)capacity);
}

static void cache_that_evicts_its_largest(struct actor *a)
{
    double capacity = amount(a, 0, 30, 400);
    hold(a, requests(a, capacity / scale(a, 1, 8, 90)), FOREVER);
    while (a->held.count > capacity) {
        int largest = 0;
        for (int i = 1; i < a->held.count; i++)
            largest = a->held.at[i].bytes > a->held.at[largest].bytes ? i : largest;
        release(a, largest);
    }
}

static void shards_cleared_in_turn(struct actor *a)
{
    int shards = (int)between(a, 0, 2, 9);
    int turn = (int)(scale(a, 1, 30, 100) / shards);
    for (int n = requests(a, amount(a, 2, 1, 30)); n > 0; n--)
        hold(a, 1, turn * (1 + (int)(uniform(a) * shards)) - a->step % turn);
}

static void cache_that_expires_on_lookup(struct actor *a)
{
    int keys = (int)amount(a, 0, 30, 400);
    for (int n = requests(a, keys / scale(a, 1, 5, 30)); n > 0; n--) {
        struct item *item = cache_get(a, (int)(uniform(a) * keys), FOREVER, EVICT_LRU);
        if (item->uses > between(a, 2, 2, 5))
            item->expires = a->step;
    }
}

static void cache_whose_limit_is_raised(struct actor *a)
{
    double base = amount(a, 0, 20, 500);
    double factor = progress(a) > between(a, 1, 0.3, 0.6) ? between(a, 2, 1.3, 2.5) : 1;
    hold(a, requests(a, base / scale(a, 3, 4, 30)), FOREVER);
    release_oldest(a, a->held.count - (int)(base * factor));
}

static void batch_sent_a_piece_at_a_time(struct actor *a)
{
    int period = (int)scale(a, 0, 15, 90);
    int left = period - a->step % period;
    if (left > period * between(a, 1, 0.2, 0.5))
        hold(a, requests(a, amount(a, 2, 1, 50)), FOREVER);
    else
        release_oldest(a, a->held.count / left);
}

static void batches_of_three_workers(struct actor *a)
{
    for (int worker = 0; worker < 3; worker++) {
        int period = (int)scale(a, worker, 12, 80);
        hold(a, requests(a, amount(a, 3, 0.5, 15)), period - a->step % period);
    }
}

static void reload_of_a_list_that_varies(struct actor *a)
{
    if (a->step > 0 && uniform(a) > 1 / scale(a, 0, 8, 50))
        return;
    release_oldest(a, FOREVER);
    hold(a, (int)(amount(a, 1, 20, 1000) * (0.6 + 0.8 * uniform(a))), FOREVER);
}

static void snapshots_kept_for_rollback(struct actor *a)
{
    int period = (int)scale(a, 0, 8, 28);
    if (every(a, period))
        hold(a, poisson(a, amount(a, 1, 5, 300)), period * (int)between(a, 2, 2, 6));
}

static void workers_that_follow_a_sawtooth(struct actor *a)
{
    double phase = fmod(a->step / scale(a, 0, 30, 130), 1);
    settle_at(a, (int)(amount(a, 1, 10, 600) * (between(a, 2, 0.1, 0.5) + phase)));
}

static void clients_that_come_in_tides(struct actor *a)
{
    double tide = 1 - cos(2 * M_PI * a->step / scale(a, 0, 50, 260));
    for (int n = requests(a, amount(a, 1, 0.5, 20) * (0.1 + tide)); n > 0; n--)
        hold(a, 1, exponential(a, scale(a, 2, 2, 20)));
}

static void retries_with_back_off(struct actor *a)
{
    for (int n = requests(a, amount(a, 0, 1, 30)); n > 0; n--) {
        double steps = 1;
        while (steps < 64 && uniform(a) < between(a, 1, 0.3, 0.7))
            steps *= 2;
        hold(a, 1, steps);
    }
}

static void table_that_doubles_and_halves(struct actor *a)
{
    double entries =
        scale(a, 0, 100, 50000) * (1.05 - cos(2 * M_PI * a->step / scale(a, 1, 40, 160)));
    resize(a, (size_t)(8 * exp2(ceil(log2(entries)))));
}

static void buffer_emptied_at_checkpoints(struct actor *a)
{
    a->memory[0] = every(a, (int)scale(a, 0, 15, 90)) ? 0 : a->memory[0] + requests(a, 20);
    resize(a, 64 + (size_t)(a->memory[0] * scale(a, 1, 10, 1000)));
}

static void header_of_each_request(struct actor *a)
{
    leak(a, requests(a, amount(a, 0, 0.4, 40)));
}

static void timeouts_that_skip_the_clean_up(struct actor *a)
{
    double rate = amount(a, 0, 2, 40);
    for (int n = requests(a, rate); n > 0; n--) {
        if (uniform(a) < scale(a, 1, 0.06, 0.6) / rate)
            leak(a, 1);
        else
            hold(a, 1, exponential(a, scale(a, 2, 0.5, 3)));
    }
}

static void bursts_of_any_size(struct actor *a)
{
    if (every(a, (int)scale(a, 0, 8, 36)))
        leak(a, 1 + (int)exponential(a, amount(a, 1, 3, 300)));
}

static void flapping_peer(struct actor *a)
{
    bool down = a->memory[0] > 0;
    if (uniform(a) < 1 / (down ? scale(a, 0, 2, 6) : scale(a, 1, 6, 20)))
        a->memory[0] = !down;
    leak(a, down ? poisson(a, amount(a, 2, 1, 30)) : 0);
}

static void feature_rolled_out_gradually(struct actor *a)
{
    double share = (progress(a) - between(a, 0, 0.3, 0.65)) / scale(a, 1, 0.03, 0.3);
    leak(a, requests(a, amount(a, 2, 1, 30) * fmax(0, fmin(1, share))));
}

static void eviction_that_breaks(struct actor *a)
{
    double capacity = amount(a, 0, 20, 600);
    hold(a, requests(a, capacity / scale(a, 1, 8, 40)), FOREVER);
    if (progress(a) < between(a, 2, 0.35, 0.72))
        release_oldest(a, a->held.count - (int)capacity);
}

static void string_appended_to(struct actor *a)
{
    a->memory[0] += requests(a, scale(a, 0, 0.5, 30)) * scale(a, 1, 8, 500);
    resize(a, (size_t)(scale(a, 2, 16, 100000) + a->memory[0]));
}

static void buckets_of_a_table_that_only_gains(struct actor *a)
{
    a->memory[0] += requests(a, scale(a, 0, 1, 100));
    resize(a, (size_t)(8 * exp2(ceil(log2(16 + a->memory[0] / between(a, 1, 0.5, 1))))));
}

static void queue_served_by_a_timer(struct actor *a)
{
    int period = (int)scale(a, 0, 3, 20);
    double rate = amount(a, 1, 1, 30);
    hold(a, requests(a, rate), FOREVER);
    if (every(a, period))
        release_oldest(a, (int)(period * rate * between(a, 2, 0.3, 0.75)));
}

static void queue_that_starves_its_low_priorities(struct actor *a)
{
    double rate = amount(a, 0, 2, 40);
    hold(a, requests(a, rate), FOREVER);
    for (int n = poisson(a, rate * between(a, 1, 0.4, 0.8)); n > 0 && a->held.count; n--)
        release(a, uniform(a) < 0.8 ? a->held.count - 1 : 0);
}

static void collision_in_a_clock_cache(struct actor *a)
{
    clock_cache(a);
    leak(a, requests(a, amount(a, 0, 30, 400) * scale(a, 10, 0.003, 0.03)));
}

static void drip_among_shards(struct actor *a)
{
    shards_cleared_in_turn(a);
    leak(a, poisson(a, amount(a, 2, 1, 30) * scale(a, 10, 0.08, 0.5)));
}

static void rejects_of_a_batch(struct actor *a)
{
    batch_sent_a_piece_at_a_time(a);
    leak(a, poisson(a, amount(a, 2, 1, 50) * scale(a, 10, 0.05, 0.4)));
}

static void drip_under_tides(struct actor *a)
{
    clients_that_come_in_tides(a);
    leak(a, poisson(a, amount(a, 1, 0.5, 20) * scale(a, 10, 0.15, 0.6)));
}

static void listeners_added_at_each_reload(struct actor *a)
{
    if (a->step % (int)scale(a, 0, 10, 45) == 0)
        leak(a, (int)(amount(a, 1, 1, 40) * ++a->memory[0]));
}

static void members_copied_at_each_join(struct actor *a)
{
    if (a->step > 0 && uniform(a) > 1 / scale(a, 0, 3, 15))
        return;
    int members = a->held.count + 1 + poisson(a, amount(a, 1, 1, 20));
    release_oldest(a, FOREVER);
    hold(a, members, FOREVER);
}

const struct behaviour held_out_behaviours[] = {
    {"log replayed, then compacted", false, log_replayed_then_compacted},
    {"table filled in stages", false, table_filled_in_stages},
    {"trie of a fixed vocabulary", false, trie_of_a_fixed_vocabulary},
    {"pool that closes half its gap", false, pool_that_closes_half_its_gap},
    {"pool reopened after a failover", false, pool_reopened_after_a_failover},
    {"clock cache", false, clock_cache},
    {"cache that evicts its newest", false, cache_that_evicts_its_newest},
    {"cache that evicts its largest", false, cache_that_evicts_its_largest},
    {"shards cleared in turn", false, shards_cleared_in_turn},
    {"cache that expires on lookup", false, cache_that_expires_on_lookup},
    {"cache whose limit is raised", false, cache_whose_limit_is_raised},
    {"batch sent a piece at a time", false, batch_sent_a_piece_at_a_time},
    {"batches of three workers", false, batches_of_three_workers},
    {"reload of a list that varies", false, reload_of_a_list_that_varies},
    {"snapshots kept for rollback", false, snapshots_kept_for_rollback},
    {"workers that follow a sawtooth", false, workers_that_follow_a_sawtooth},
    {"clients that come in tides", false, clients_that_come_in_tides},
    {"retries with back-off", false, retries_with_back_off},
    {"table that doubles and halves", false, table_that_doubles_and_halves, true},
    {"buffer emptied at checkpoints", false, buffer_emptied_at_checkpoints, true},
    {"header of each request", true, header_of_each_request},
    {"timeouts that skip the clean-up", true, timeouts_that_skip_the_clean_up},
    {"bursts of any size", true, bursts_of_any_size},
    {"flapping peer", true, flapping_peer},
    {"feature rolled out gradually", true, feature_rolled_out_gradually},
    {"eviction that breaks", true, eviction_that_breaks},
    {"string appended to", true, string_appended_to, true},
    {"buckets that only gain", true, buckets_of_a_table_that_only_gains, true},
    {"queue served by a timer", true, queue_served_by_a_timer},
    {"starved low priorities", true, queue_that_starves_its_low_priorities},
    {"collision in a clock cache", true, collision_in_a_clock_cache},
    {"drip among shards", true, drip_among_shards},
    {"rejects of a batch", true, rejects_of_a_batch},
    {"drip under tides", true, drip_under_tides},
    {"listeners added at each reload", true, listeners_added_at_each_reload},
    {"members copied at each join", true, members_copied_at_each_join},
    {0},
};
