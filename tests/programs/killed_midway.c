// killed_midway FILE MICROSECONDS: two threads acquire and release blocks, and count them in FILE,
// until a timer sends SIGKILL.
#include "host.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

enum { THREADS = 2, SLOTS = 512 };

static void *hold_blocks(void *counter)
{
    volatile long *held = counter;
    void *blocks[SLOTS] = {0};
    for (unsigned seed = (unsigned)(unsigned long)counter;;) {
        void **slot = &blocks[rand_r(&seed) % SLOTS];
        if (*slot) {
            free(*slot);
            *slot = NULL;
        } else {
            *slot = malloc(100);
        }
        *held += *slot ? 1 : -1;
    }
    return NULL;
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    int file = open(arguments[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(ftruncate(file, THREADS * sizeof(long)) == 0);
    long *counters =
        mmap(NULL, THREADS * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value.tv_nsec = 1000 * strtol(arguments[2], NULL, 10)};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
          timer_settime(timer, 0, &when, NULL) == 0);
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, hold_blocks, &counters[i]) == 0);
    pause();
}
