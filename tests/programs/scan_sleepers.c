// Loses one block in each of three places while its threads sleep, each in another call, with the
// only pointers to their own blocks in local variables. With an argument, it waits for a line.
#include "host.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>

static sem_t started;
static sem_t never;

#define SITE(name)                                    \
    __attribute__((noinline)) static void *name(void) \
    {                                                 \
        void *block = calloc(1, 72);                  \
        CHECK(block);                                 \
        return block;                                 \
    }

SITE(lost_in_main)
SITE(lost_in_ended_thread)
SITE(lost_in_sleeping_thread)
SITE(kept_in_local)
SITE(kept_in_pair)

// Stale pointers in the frames that follow would hide a loss.
__attribute__((noinline)) static void lose(void *(*allocate)(void))
{
    volatile char padding[4096];
    padding[0] = allocate() != NULL;
    (void)padding[0];
}

static void *end_at_once(void *unused)
{
    lose(lost_in_ended_thread);
    return unused;
}

static void *sleep_holding(void *how)
{
    void *block = kept_in_local();
    sem_post(&started);
    if (how == &never)
        sem_wait(&never);
    else if (how)
        poll(NULL, 0, -1);
    else
        sleep(1000);
    free(block);
    return NULL;
}

static void *sleep_holding_two(void *unused)
{
    void *older = NULL;
    void *newer = NULL;
    lose(lost_in_sleeping_thread);
    for (volatile int i = 0; i < 2; i++) {
        older = newer;
        newer = kept_in_pair();
    }
    sem_post(&started);
    pause();
    free(older);
    free(newer);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    void *ways[] = {&never, arguments, NULL};
    CHECK(sem_init(&started, 0, 0) == 0 && sem_init(&never, 0, 0) == 0);
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_create(&thread, NULL, i < 3 ? sleep_holding : sleep_holding_two,
                             ways[i % 3]) == 0);
        sem_wait(&started);
    }
    CHECK(pthread_create(&thread, NULL, end_at_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
    lose(lost_in_main);
    printf("ready %d\n", getpid());
    fflush(stdout);
    if (count > 1)
        getchar();
    return 0;
}
