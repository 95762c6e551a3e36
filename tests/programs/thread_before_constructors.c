// Starts a thread that allocates, before the agent has had a chance to patch anything.
#include <pthread.h>

#include "host.h"

static pthread_t thread;

static void *work(void *unused)
{
    churn(100000);
    return unused;
}

static void very_early(void)
{
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = very_early;

int main(void)
{
    return pthread_join(thread, NULL);
}
