// Fills the heap with small blocks and a few large ones, and loses a known number of each. With an
// argument it starts a thread first, and so gains sheets only by being busy.
#include <pthread.h>

#include "host.h"

enum { BLOCKS = 80000, ROUNDS = 4, LARGE_EVERY = 1000, LOST_EVERY = 250 };

static void **volatile blocks;

static __attribute__((noinline)) void fill(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        free(blocks[i]);
        CHECK((blocks[i] = calloc(1, i % LARGE_EVERY ? 8 + i % 5 * 10 : 2000)) != NULL);
    }
}

static void *nothing(void *unused)
{
    return unused;
}

int main(int argc, char **argv __attribute__((unused)))
{
    pthread_t thread;
    if (argc > 1)
        CHECK(pthread_create(&thread, NULL, nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK((blocks = calloc(BLOCKS, sizeof *blocks)) != NULL);
    for (volatile int round = 0; round < ROUNDS; round++)
        fill();
    for (int i = 0; i < BLOCKS; i += LOST_EVERY)
        blocks[i] = NULL;
    return 0;
}
