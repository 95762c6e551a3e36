// Runs 3000 short threads, half joined and half detached, and checks that resident memory grows by
// less than 32 MiB meanwhile. The last joined thread leaks.
#include <pthread.h>
#include <semaphore.h>

#include "host.h"

enum { PAIRS = 1500 };
static sem_t done;

static void *run(void *leak)
{
    churn(5);
    if (leak != NULL)
        planted_leak();
    CHECK(sem_post(&done) == 0);
    return NULL;
}

static long resident_bytes(void)
{
    long pages;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm != NULL && fscanf(statm, "%*d %ld", &pages) == 1 && fclose(statm) == 0);
    return pages * sysconf(_SC_PAGESIZE);
}

int main(void)
{
    CHECK(sem_init(&done, 0, 0) == 0);
    long early = 0;
    for (int i = 1; i <= PAIRS; i++) {
        pthread_t detached, joined;
        CHECK(pthread_create(&detached, NULL, run, NULL) == 0 && pthread_detach(detached) == 0);
        CHECK(pthread_create(&joined, NULL, run, i == PAIRS ? &done : NULL) == 0);
        CHECK(pthread_join(joined, NULL) == 0);
        CHECK(sem_wait(&done) == 0 && sem_wait(&done) == 0);
        if (i == 50)
            early = resident_bytes();
    }
    CHECK(resident_bytes() - early < 32 << 20);
    puts("ok");
    return 0;
}
