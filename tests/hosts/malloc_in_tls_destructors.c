// A thread-specific destructor allocates and re-arms itself through every round the C library
// allows. One thread leaks in the final round, after any other per-thread cleanup has run.
#include <limits.h>
#include <pthread.h>

#include "host.h"

enum { THREADS = 20 };
static pthread_key_t key;
static struct progress {
    int rounds, leak;
} progress[THREADS];

static void destroy(void *value)
{
    struct progress *mine = value;
    churn(20);
    if (mine->rounds + 1 < PTHREAD_DESTRUCTOR_ITERATIONS)
        CHECK(pthread_setspecific(key, mine) == 0);
    else if (mine->leak)
        planted_leak();
    mine->rounds++;
}

static void *run(void *value)
{
    if (((struct progress *)value - progress) % 2 == 1)
        churn(20); // the other threads first allocate while they are already exiting
    CHECK(pthread_setspecific(key, value) == 0);
    return NULL;
}

int main(void)
{
    CHECK(pthread_key_create(&key, destroy) == 0);
    progress[THREADS - 1].leak = 1;
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, run, &progress[i]) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
        CHECK(progress[i].rounds == PTHREAD_DESTRUCTOR_ITERATIONS);
    }
    puts("ok");
    return 0;
}
