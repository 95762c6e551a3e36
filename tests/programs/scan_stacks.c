// Starts threads whose stacks lie side by side in one mapping, as glibc's do from 2.42 on. Each
// touches a megabyte, and leaves a lost block's address at the far end. It also reserves a mapping,
// and fills a little more of it at each line of input.
#include "host.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { THREADS = 4, STACK = 4 << 20, GUARD = 4096, MEGABYTE = 1 << 20 };

static pthread_barrier_t settled;

__attribute__((noinline)) static void lost_deep_down(void)
{
    void *volatile deep[MEGABYTE / sizeof(void *)];
    for (size_t i = 0; i < MEGABYTE / sizeof(void *); i++)
        deep[i] = NULL;
    deep[0] = malloc(100);
    (void)deep[0];
}

static void *work(void *unused)
{
    lost_deep_down();
    wipe_stack();
    pthread_barrier_wait(&settled);
    pause();
    return unused;
}

int main(void)
{
    pthread_barrier_init(&settled, NULL, THREADS + 1);
    char *stacks = (char *)syscall(SYS_mmap, 0, THREADS * (STACK + GUARD), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    for (size_t i = 0; i < THREADS; i++) {
        pthread_attr_t options;
        pthread_attr_init(&options);
        pthread_attr_setstack(&options, stacks + i * (STACK + GUARD) + GUARD, STACK);
        CHECK(pthread_create(&(pthread_t){0}, &options, work, NULL) == 0);
    }
    pthread_barrier_wait(&settled);
    char *next = mmap(NULL, 256 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(next, 256 << 20, MADV_NOHUGEPAGE);
    do {
        next = (char *)memset(next, 1, 4 << 20) + (4 << 20);
        printf("ready %d\n", getpid());
        fflush(stdout);
    } while (getchar() != EOF);
}
