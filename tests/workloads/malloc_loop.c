// malloc_loop THREADS ROUNDS: each thread replaces blocks in a small window, 20 calls deep.
#include <pthread.h>

#include "host.h"

enum { DEPTH = 20, WINDOW = 1024, MAX_THREADS = 256 };

static long rounds;

__attribute__((noinline)) static void replace_blocks(int depth)
{
    if (depth > 0) {
        replace_blocks(depth - 1);
        __asm__ volatile(""); // Keeps the call from becoming a jump.
        return;
    }
    void *volatile *window = calloc(WINDOW, sizeof *window);
    CHECK(window != NULL);
    for (long round = 0; round < rounds; round++) {
        free(window[round % WINDOW]);
        window[round % WINDOW] = malloc(16 + round * 37 % 241);
    }
    for (int i = 0; i < WINDOW; i++)
        free(window[i]);
    free((void *)window);
}

static void *run(void *unused)
{
    replace_blocks(DEPTH);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    int count = atoi(argv[1]);
    rounds = atol(argv[2]);
    CHECK(count <= MAX_THREADS);

    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, run, NULL) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    printf("%ld allocations\n", count * rounds);
    return 0;
}
