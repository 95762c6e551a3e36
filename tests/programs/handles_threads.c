#include "scenario.h"

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <threads.h>

static sem_t started;
static int running = 1;

// Until only the threads that never end are left.
static void await_endings(void)
{
    for (int tasks = 0; tasks != running; usleep(1000)) {
        DIR *folder = opendir("/proc/self/task");
        for (tasks = -2; readdir(folder);)
            tasks++;
        closedir(folder);
    }
}

static void *finish(void *argument)
{
    return argument;
}

static void *exit_early(void *argument)
{
    prctl(PR_SET_NAME, "left early");
    pthread_exit(argument);
}

static void *detach_self(void *argument)
{
    CHECK(pthread_detach(pthread_self()) == 0);
    return argument;
}

static void *block(void *argument)
{
    sem_post(&started);
    while (pause()) {
    }
    return argument;
}

static pthread_t start(void *(*routine)(void *))
{
    pthread_t id = 0;
    CHECK(pthread_create(&id, NULL, routine, &started) == 0);
    if (routine == block)
        sem_wait(&started);
    return id;
}

SCENARIO(every_join)
{
    void *result = NULL;
    struct timespec never = {.tv_sec = 1L << 40};
    CHECK(pthread_join(start(finish), &result) == 0 && result == &started);
    CHECK(pthread_timedjoin_np(start(exit_early), &result, &never) == 0 && result == &started);
    CHECK(pthread_clockjoin_np(start(finish), NULL, CLOCK_MONOTONIC, &never) == 0);
    for (pthread_t id = start(finish); pthread_tryjoin_np(id, NULL) != 0;)
        usleep(100);
    pthread_t cancelled = start(block);
    CHECK(pthread_cancel(cancelled) == 0 && pthread_join(cancelled, &result) == 0);
    CHECK(result == PTHREAD_CANCELED);
}

SCENARIO(every_detach)
{
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    for (int i = 0; i < 200; i++) {
        CHECK(pthread_create(&(pthread_t){0}, &detached, finish, NULL) == 0);
        CHECK(pthread_detach(start(finish)) == 0);
        start(detach_self);
    }
    pthread_t finished = start(finish);
    await_endings();
    CHECK(pthread_detach(finished) == 0);
}

SCENARIO(never_joined)
{
    start(finish);
    start(exit_early);
    pthread_t cancelled = start(block);
    CHECK(pthread_setname_np(cancelled, "cancelled") == 0 && pthread_cancel(cancelled) == 0);
    await_endings();
    EXPECT("thread", 3);
}

SCENARIO(still_running)
{
    pthread_t id = start(block);
    CHECK(pthread_setname_np(id, "joinable") == 0 && pthread_tryjoin_np(id, NULL) == EBUSY);
    id = start(block);
    CHECK(pthread_setname_np(id, "detached") == 0 && pthread_detach(id) == 0);
    running += 2;
    EXPECT("thread", 2);
}

SCENARIO(refused)
{
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, 1UL << 60);
    CHECK(pthread_create(&(pthread_t){0}, &huge, finish, NULL) != 0);
}

static int answer(void *unused)
{
    (void)unused;
    return -42;
}

SCENARIO(c11)
{
    thrd_t ids[3];
    int result = 0;
    for (int i = 0; i < 3; i++)
        CHECK(thrd_create(&ids[i], answer, NULL) == thrd_success);
    CHECK(thrd_join(ids[0], &result) == thrd_success && result == -42);
    CHECK(thrd_detach(ids[1]) == thrd_success);
    await_endings();
    EXPECT("thread", 1);
}

static void *join(void *id)
{
    sem_post(&started);
    pthread_join(*(pthread_t *)id, NULL);
    return NULL;
}

SCENARIO(cancelled_join)
{
    pthread_t awaited = start(block);
    pthread_t joiner = 0;
    CHECK(pthread_create(&joiner, NULL, join, &awaited) == 0 && sem_wait(&started) == 0);
    CHECK(pthread_cancel(joiner) == 0 && pthread_join(joiner, NULL) == 0);
    running++;
    EXPECT("thread", 1);
}

static void *print_depth(void *unused)
{
    void *frames[16];
    printf("a new thread has %d frames\n", backtrace(frames, 16));
    return unused;
}

SCENARIO(stack)
{
    pthread_join(start(print_depth), NULL);
}
