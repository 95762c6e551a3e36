// Allocates and leaks on a thread with a PTHREAD_STACK_MIN stack, 4 KiB of which it uses itself.
#include <limits.h>
#include <pthread.h>

#include "host.h"

static void *run(void *token)
{
    volatile char scratch[4096];
    for (size_t i = 0; i < sizeof scratch; i++)
        scratch[i] = 'x';
    churn(100);
    planted_leak();
    for (size_t i = 0; i < sizeof scratch; i++)
        CHECK(scratch[i] == 'x');
    return token;
}

int main(void)
{
    churn(1); // binds malloc and free here, so that lazy binding needs none of the small stack
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, run, &result) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == &result);
    CHECK(pthread_attr_destroy(&attributes) == 0);
    puts("ok");
    return 0;
}
