// Grows its resident memory in the way that its argument names, one step for each line of input,
// while its live heap stays small.
#include "host.h"

#include <pthread.h>
#include <string.h>

#include <sys/mman.h>

enum { STEP_BYTES = 16 << 20, PIECE_BYTES = 1024 };
static const size_t ARENA_BYTES = (size_t)64 << 30;

static void *volatile kept;

// Each worker has an arena of its own, where a few survivors pin what it has freed.
static void *fragment(void *barrier)
{
    enum { COUNT = STEP_BYTES / PIECE_BYTES, KEPT_ONE_IN = 128 };
    void *volatile blocks[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = memset(malloc(PIECE_BYTES), 1, PIECE_BYTES);
    for (size_t i = 0; i < COUNT; i++)
        if ((i + 1) % KEPT_ONE_IN != 0)
            free(blocks[i]);
    pthread_barrier_wait(barrier);
    pause();
    return blocks[COUNT - 1];
}

static void start_worker(void *(*work)(void *barrier))
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&(pthread_t){0}, NULL, work, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    pthread_barrier_destroy(&barrier);
}

static void *use_stack(void *barrier)
{
    volatile char frame[STEP_BYTES / 4];
    for (size_t i = 0; i < sizeof frame; i += 4096)
        frame[i] = 1;
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    char *arena = strcmp(arguments[1], "arena") != 0
                      ? NULL
                      : mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
                             MAP_ANONYMOUS | MAP_PRIVATE | MAP_NORESERVE, -1, 0);
    CHECK(arena != MAP_FAILED);
    for (size_t step = 0; getchar() != EOF; step++) {
        if (arena)
            memset(arena + step * STEP_BYTES, 1, STEP_BYTES);
        if (strcmp(arguments[1], "allocator") == 0)
            start_worker(fragment);
        if (strcmp(arguments[1], "mappings") == 0)
            kept =
                mmap(NULL, STEP_BYTES, PROT_READ | PROT_WRITE,
                     MAP_ANONYMOUS | MAP_POPULATE | (step % 2 ? MAP_SHARED : MAP_PRIVATE), -1, 0);
        for (int i = 0; i < 4 && strcmp(arguments[1], "stacks") == 0; i++)
            start_worker(use_stack);
    }
    return 0;
}
