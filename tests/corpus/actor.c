#include "actor.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Parameter slots that no behaviour uses.
enum { SLOT_CLOCKWORK = 100, SLOT_PHASE, SLOT_SIZE, SLOT_SIZE_SPREAD };

const struct behaviour *behaviours_named(const char *set, int *count)
{
    const struct behaviour *behaviours = strcmp(set, "basic") == 0      ? basic_behaviours
                                         : strcmp(set, "varied") == 0   ? varied_behaviours
                                         : strcmp(set, "uneven") == 0   ? uneven_behaviours
                                         : strcmp(set, "held-out") == 0 ? held_out_behaviours
                                                                        : NULL;
    if (!behaviours) {
        fprintf(stderr, "no set of behaviours is called %s\n", set);
        exit(2);
    }
    for (*count = 0; behaviours[*count].name;)
        ++*count;
    return behaviours;
}

// SplitMix64's finaliser.
static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static const uint64_t GOLDEN = 0x9e3779b97f4a7c15;

static double unit(uint64_t x)
{
    return ((double)(mix(x) >> 11) + 0.5) / 0x1p53;
}

struct actor actor_new(const struct behaviour *behaviour, int number, uint64_t seed, int steps)
{
    seed = mix(seed * GOLDEN + (uint64_t)number);
    return (struct actor){behaviour, number, seed, mix(seed), .steps = steps};
}

void actor_step(struct actor *actor)
{
    int kept = 0;
    for (int i = 0; i < actor->held.count; i++) {
        struct item item = actor->held.at[i];
        if (item.expires <= actor->step)
            handle_release(actor, item.handle, item.bytes);
        else
            actor->held.at[kept++] = item;
    }
    actor->held.count = kept;
    int leaked = actor->leaked.count;
    actor->behaviour->step(actor);
    // One call acquires everything, or the stack would tell what leaks from what does not.
    for (int i = 0; i < actor->held.count + actor->leaked.count - leaked; i++) {
        struct item *item = i < actor->held.count
                                ? &actor->held.at[i]
                                : &actor->leaked.at[leaked + i - actor->held.count];
        if (!item->handle)
            item->handle = handle_acquire(actor, item->bytes);
    }
    actor->step++;
}

double progress(const struct actor *actor)
{
    return (double)actor->step / actor->steps;
}

double between(const struct actor *actor, int slot, double low, double high)
{
    return low + (high - low) * unit(actor->seed + (uint64_t)slot * GOLDEN);
}

double scale(const struct actor *actor, int slot, double low, double high)
{
    return exp(between(actor, slot, log(low), log(high)));
}

double amount(const struct actor *actor, int slot, double low, double high)
{
    return scale(actor, slot, low, actor->scarce ? fmin(high, 4 * low) : high);
}

double uniform(struct actor *actor)
{
    return unit(actor->random += GOLDEN);
}

double exponential(struct actor *actor, double mean)
{
    return -mean * log(uniform(actor));
}

int poisson(struct actor *actor, double mean)
{
    int count = 0;
    while ((mean -= exponential(actor, 1)) > 0)
        count++;
    return count;
}

int zipf(struct actor *actor, int keys, double skew)
{
    double power = 1 - skew;
    return (int)pow(1 + uniform(actor) * (pow(keys + 1, power) - 1), 1 / power) - 1;
}

int arrivals(struct actor *actor, double rate)
{
    if (between(actor, SLOT_CLOCKWORK, 0, 1) < 0.6)
        return poisson(actor, rate);
    double phase = between(actor, SLOT_PHASE, 0, 1) + actor->owed;
    actor->owed += rate;
    return (int)(floor(phase + rate) - floor(phase));
}

// A size: fixed for some actors and widely varied for the others.
static size_t any_size(struct actor *actor)
{
    double spread = fmax(0, between(actor, SLOT_SIZE_SPREAD, -2, 2));
    return (size_t)(scale(actor, SLOT_SIZE, 16, 2048) * exp(spread * (2 * uniform(actor) - 1))) + 1;
}

bool every(const struct actor *actor, int period)
{
    return (actor->step + (int)between(actor, SLOT_PHASE, 0, period)) % period == 0;
}

static struct item *promise(const struct actor *actor, struct items *items, size_t bytes)
{
    if (items->count == items->capacity) {
        items->capacity = 2 * items->capacity + 64;
        struct item *grown = realloc(items->at, (size_t)items->capacity * sizeof *grown);
        if (!grown)
            abort();
        items->at = grown;
    }
    struct item *item = &items->at[items->count++];
    *item = (struct item){NULL, bytes, FOREVER, -1, actor->step};
    return item;
}

struct item *hold_bytes(struct actor *actor, size_t bytes, double steps)
{
    struct item *item = promise(actor, &actor->held, bytes);
    item->expires = actor->step + (int)fmin(ceil(steps), FOREVER);
    return item;
}

void hold(struct actor *actor, int count, double steps)
{
    while (count-- > 0)
        hold_bytes(actor, any_size(actor), steps);
}

void leak(struct actor *actor, int count)
{
    while (count-- > 0)
        promise(actor, &actor->leaked, any_size(actor));
}

static void release_range(struct actor *actor, int first, int count)
{
    if (count <= 0)
        return;
    struct item *items = actor->held.at + first;
    for (int i = 0; i < count; i++)
        if (items[i].handle)
            handle_release(actor, items[i].handle, items[i].bytes);
    actor->held.count -= count;
    memmove(items, items + count, (size_t)(actor->held.count - first) * sizeof *items);
}

void release(struct actor *actor, int index)
{
    release_range(actor, index, 1);
}

void release_oldest(struct actor *actor, int count)
{
    release_range(actor, 0, count < actor->held.count ? count : actor->held.count);
}

void release_newest(struct actor *actor, int count)
{
    count = count < actor->held.count ? count : actor->held.count;
    release_range(actor, actor->held.count - count, count);
}

void resize(struct actor *actor, size_t bytes)
{
    if (actor->held.count && actor->held.at[0].bytes == bytes)
        return;
    release_oldest(actor, 1);
    hold_bytes(actor, bytes, FOREVER);
}

static void evict(struct actor *actor, enum eviction eviction)
{
    const struct item *items = actor->held.at;
    int count = actor->held.count;
    int victim = eviction == EVICT_RANDOM ? (int)(uniform(actor) * count) : 0;
    for (int i = 1; i < count && eviction <= EVICT_LFU; i++)
        if (eviction == EVICT_LRU ? items[i].used < items[victim].used
                                  : items[i].uses < items[victim].uses)
            victim = i;
    release_range(actor, victim,
                  eviction == EVICT_ALL    ? count
                  : eviction == EVICT_HALF ? (count + 1) / 2
                                           : 1);
}

struct item *cache_get(struct actor *actor, int key, int capacity, enum eviction eviction)
{
    struct item *item = NULL;
    for (int i = 0; i < actor->held.count && !item; i++)
        if (actor->held.at[i].key == key)
            item = &actor->held.at[i];
    if (!item) {
        if (actor->held.count >= capacity)
            evict(actor, eviction);
        item = hold_bytes(actor, any_size(actor), FOREVER);
        item->key = key;
    }
    item->used = actor->step;
    item->uses++;
    return item;
}
