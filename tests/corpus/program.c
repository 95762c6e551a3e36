// Runs one actor at each generated site, for score.py:
//     program SET SEED STEPS STEP_MICROSECONDS killed|exit|tidy
// It prints "FUNCTION<tab>KIND<tab>leak|sound<tab>BEHAVIOUR" for each.
#include "actor.h"
#include "sites.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum resource { HEAP, FILES, STATEMENTS };

static sqlite3 *database;

static enum resource resource_of(const struct actor *actor)
{
    return !actor->scarce ? HEAP : actor->seed >> 8 & 1 ? FILES : STATEMENTS;
}

void *handle_acquire(struct actor *actor, size_t bytes)
{
    const struct site *site = &sites[actor->number];
    union handle handle = {0};
    bool acquired = resource_of(actor) == HEAP    ? site->allocate(&handle, bytes)
                    : resource_of(actor) == FILES ? site->open(&handle)
                                                  : site->prepare(&handle, database);
    if (!acquired) {
        perror(actor->behaviour->name);
        exit(1);
    }
    return handle.pointer;
}

void handle_release(struct actor *actor, void *handle, size_t bytes)
{
    (void)bytes;
    if (resource_of(actor) == HEAP)
        free(handle);
    else if (resource_of(actor) == FILES)
        close((union handle){handle}.descriptor);
    else
        sqlite3_finalize(handle);
}

static void cast_actors(struct actor *actors, const char *set, uint64_t seed, int steps)
{
    static const char *const kinds[] = {"heap", "file", "statement"};
    static const char *const functions[] = {"allocate", "open", "prepare"};
    int count;
    const struct behaviour *behaviours = behaviours_named(set, &count);
    for (int i = 0; i < SITE_COUNT; i++) {
        struct actor *actor = &actors[i];
        *actor = actor_new(&behaviours[(seed * SITE_COUNT + i) % count], i, seed, steps);
        actor->scarce = !actor->behaviour->heap_only && actor->seed % 5 == 0;
        printf("%s_%d\t%s\t%s\t%s\n", functions[resource_of(actor)], i, kinds[resource_of(actor)],
               actor->behaviour->leaks ? "leak" : "sound", actor->behaviour->name);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    int steps = (int)strtol(argv[3], NULL, 10);
    long step_ns = strtol(argv[4], NULL, 10) * 1000;
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &descriptors) || sqlite3_open(":memory:", &database))
        return 1;
    static struct actor actors[SITE_COUNT];
    cast_actors(actors, argv[1], strtoull(argv[2], NULL, 10), steps);

    // After a stall it catches up, as a server does with the requests that queued meanwhile.
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < SITE_COUNT; i++)
            actor_step(&actors[i]);
        due.tv_sec += (due.tv_nsec + step_ns) / 1000000000;
        due.tv_nsec = (due.tv_nsec + step_ns) % 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    if (strcmp(argv[5], "killed") == 0)
        raise(SIGKILL);
    for (int i = 0; i < SITE_COUNT && strcmp(argv[5], "tidy") == 0; i++)
        release_oldest(&actors[i], FOREVER);
    return 0;
}
