// flags: -fno-builtin
// Uses jemalloc in every way from several threads, and prints how many more blocks jemalloc itself
// says are live than before. With BYPASS it also frees as a copy of `free` that was inlined would.
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "host.h"

enum { THREADS = 3, SLOTS = 500, ROUNDS = 20000 };

void je_free_default(void *block);

// Blocks in a thread's cache would count as live.
const char *malloc_conf = "tcache:false";

static long statistic(const char *format)
{
    char name[64];
    uint64_t value = 0;
    snprintf(name, sizeof name, format, MALLCTL_ARENAS_ALL);
    CHECK(mallctl(name, &value, &(size_t){sizeof value}, NULL, 0) == 0);
    return (long)value;
}

static long live_blocks(void)
{
    CHECK(mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t)) == 0);
    return statistic("stats.arenas.%d.small.nmalloc") - statistic("stats.arenas.%d.small.ndalloc") +
           statistic("stats.arenas.%d.large.nmalloc") - statistic("stats.arenas.%d.large.ndalloc");
}

static void *volatile slots[THREADS][SLOTS];
static size_t sizes[THREADS][SLOTS];
static pthread_barrier_t barrier;

__attribute__((noinline)) static void *renew(void *block, size_t old_bytes, size_t bytes, int how)
{
    if (block && how < 2)
        return how ? realloc(block, bytes) : rallocx(block, bytes, 0);
#ifdef BYPASS
    if (how == 2)
        je_free_default(block), block = NULL;
#endif
    if (block && how % 2)
        sdallocx(block, old_bytes, 0);
    else
        free(block);
    return how == 2   ? calloc(bytes, 1)
           : how == 3 ? mallocx(bytes, 0)
           : how == 4 ? aligned_alloc(8, bytes)
           : how == 5 ? realloc(NULL, bytes)
                      : malloc(bytes);
}

__attribute__((noinline)) static void *work(void *argument)
{
    unsigned seed = (unsigned)(uintptr_t)argument;
    size_t own = seed;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < ROUNDS; round++) {
        int slot = rand_r(&seed) % SLOTS;
        size_t bytes = 8 + 8 * (size_t)(rand_r(&seed) % (round % 50 ? 40 : 9000));
        slots[own][slot] = renew(slots[own][slot], sizes[own][slot], bytes, rand_r(&seed) % 7);
        sizes[own][slot] = bytes;
    }
    pthread_barrier_wait(&barrier);
    pause();
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (uintptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, work, (void *)i) == 0);
    pthread_barrier_wait(&barrier);
    long before = live_blocks();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    long blocks = live_blocks() - before;
    size_t bytes = 0;
    for (size_t i = 0; i < THREADS * SLOTS; i++)
        bytes += sizes[i / SLOTS][i % SLOTS];
    printf("%ld %zu\n", blocks, bytes);
    return 0;
}
