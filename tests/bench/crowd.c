// crowd threads|mappings COUNT: prints its resident bytes while it holds that many. Each thread
// has allocated a block.
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "resident.h"

static pthread_barrier_t all_started;

static void *idle(void *unused)
{
    void *volatile block = malloc(100);
    pthread_barrier_wait(&all_started);
    pause();
    free(block);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long count = atol(argv[2]);
    bool threads = strcmp(argv[1], "threads") == 0;
    CHECK(pthread_barrier_init(&all_started, NULL, threads ? count + 1 : 1) == 0);
    for (long i = 0; i < count; i++) {
        if (threads)
            CHECK(pthread_create(&(pthread_t){0}, NULL, idle, NULL) == 0);
        else
            CHECK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    }
    pthread_barrier_wait(&all_started);
    printf("%ld\n", resident_bytes());
    return 0;
}
