// flags: -fno-builtin
// Checks that free, and a malloc, calloc or realloc that succeeds, leave errno alone as they do in
// glibc: for small and mapped blocks, on the main thread and on a new thread's first calls.
#include <errno.h>
#include <pthread.h>

#include "host.h"

static void *exercise(void *unused)
{
    for (int i = 0; i < 5000; i++) {
        size_t size = i % 500 == 499 ? 40 << 20 : 1 + i % 2000;
        errno = EDOM;
        free(NULL);
        CHECK(errno == EDOM);
        void *block = i % 2 ? malloc(size) : calloc(1, size);
        CHECK(block != NULL && errno == EDOM);
        block = realloc(block, size + 64);
        CHECK(block != NULL && errno == EDOM);
        errno = ERANGE;
        free(block);
        CHECK(errno == ERANGE);
    }
    return unused;
}

int main(void)
{
    int errno_at_start = errno;
    exercise(NULL);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, exercise, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    planted_leak();
    CHECK(errno_at_start == 0);
    puts("ok");
    return 0;
}
