// Allocates in atfork handlers that were registered before any constructor, and in later ones,
// while a second thread forks. The earliest child handler leaks.
#include <pthread.h>

#include "host.h"

static void allocate(void)
{
    churn(100);
}

static void register_early(void)
{
    CHECK(pthread_atfork(allocate, allocate, planted_leak) == 0);
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = register_early;

static void *fork_once(void *unused)
{
    pid_t child = fork();
    if (child == 0) {
        churn(100);
        _exit(0);
    }
    expect_success(child);
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_atfork(allocate, allocate, allocate) == 0);
    CHECK(pthread_create(&thread, NULL, fork_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
    puts("ok");
    return 0;
}
