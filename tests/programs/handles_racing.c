// Threads acquire and release from the same pools, and reset them under each other.
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>

#include "../../agent/include/tenure.h"

enum { THREADS = 4, ROUNDS = 20000, KEPT = 100 };

static char shared_pool, shared_arena;

static void *churn_handles(void *own)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        const char *item = (char *)own + i % 64;
        TENURE_ACQUIRED(&shared_pool, item, 1, NULL);
        TENURE_ACQUIRED(&shared_arena, item, 1, NULL);
        TENURE_RELEASED(&shared_pool, item);
        if (i % 3 == 0)
            TENURE_RELEASED(&shared_arena, item);
        if (i % 50 == 0)
            TENURE_RELEASED_ALL(&shared_arena);
        if (i % 10 == 0)
            close(open("/dev/null", O_RDONLY));
    }
    TENURE_RELEASED_ALL(&shared_arena);
    return NULL;
}

static void *scenario_rival(void *own)
{
    for (size_t i = 0; i < KEPT; i++)
        TENURE_ACQUIRED(&shared_pool, (char *)own + 64 + i, 1, NULL);
    EXPECT_BYTES("lease", KEPT, KEPT);
    return churn_handles(own);
}

SCENARIO(racing)
{
    static char items[THREADS][64 + KEPT];
    pthread_t rivals[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&rivals[i], NULL, scenario_rival, items[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(rivals[i], NULL);
}
