// An actor is one site that follows one behaviour, with parameters drawn from its seed. The same
// actors run as a real program (program.c) and in a simulation of the recorder (simulate.c).
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct item {
    void *handle;
    size_t bytes;
    int expires; // The step at which it is released unasked.
    int key;
    int used; // The step of its last use, and how many it has had.
    int uses;
};

struct items {
    struct item *at; // Oldest first.
    int count;
    int capacity;
};

struct actor {
    const struct behaviour *behaviour;
    int number;
    uint64_t seed;
    uint64_t random;
    bool scarce; // Its handles are descriptors or statements, so it holds fewer.
    int step;
    int steps;
    double owed;      // All the arrivals due so far.
    double memory[4]; // For the behaviour's own use.
    struct items held;
    struct items leaked; // Kept reachable, so that only history can give them away.
};

struct behaviour {
    const char *name;
    bool leaks;
    void (*step)(struct actor *actor);
    bool heap_only;
};

// Each ends with an empty row.
extern const struct behaviour basic_behaviours[];
extern const struct behaviour varied_behaviours[];
extern const struct behaviour uneven_behaviours[];
extern const struct behaviour held_out_behaviours[];

// The set called "basic", "varied", "uneven" or "held-out", and its size. Exits if there is none.
const struct behaviour *behaviours_named(const char *set, int *count);

// The program and the simulation each provide these two.
void *handle_acquire(struct actor *actor, size_t bytes);
void handle_release(struct actor *actor, void *handle, size_t bytes);

struct actor actor_new(const struct behaviour *behaviour, int number, uint64_t seed, int steps);
void actor_step(struct actor *actor);

enum { FOREVER = 1 << 30 };

// The share of the run that has passed.
double progress(const struct actor *actor);

// Parameters: each `slot` keeps one value for the actor's life. `scale` is uniform in the
// logarithm, and `amount` is a `scale` that stays low for scarce handles.
double between(const struct actor *actor, int slot, double low, double high);
double scale(const struct actor *actor, int slot, double low, double high);
double amount(const struct actor *actor, int slot, double low, double high);

// Fresh draws.
double uniform(struct actor *actor);
double exponential(struct actor *actor, double mean);
int poisson(struct actor *actor, double mean);
// A key below `keys`, the lower ones more popular as `skew` goes from 0 to past 1.
int zipf(struct actor *actor, int keys, double skew);
// Events in this step at `rate`: by clockwork for some actors and by chance for the others.
int arrivals(struct actor *actor, double rate);
// True once in `period` steps, at a phase of the actor's own.
bool every(const struct actor *actor, int period);

struct item *hold_bytes(struct actor *actor, size_t bytes, double steps);
void hold(struct actor *actor, int count, double steps);
void leak(struct actor *actor, int count);
void release(struct actor *actor, int index);
void release_oldest(struct actor *actor, int count);
void release_newest(struct actor *actor, int count);
// Keeps the actor's one block at this size.
void resize(struct actor *actor, size_t bytes);

enum eviction { EVICT_LRU, EVICT_LFU, EVICT_FIFO, EVICT_RANDOM, EVICT_ALL, EVICT_HALF };

// Looks a key up, and on a miss makes room and adds it.
struct item *cache_get(struct actor *actor, int key, int capacity, enum eviction eviction);
