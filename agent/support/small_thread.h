#pragma once

#include <pthread.h>
#include <stdbool.h>

// Starts a detached thread whose stack does not follow RLIMIT_STACK, which is the program's.
static inline bool thread_start_small(void *(*routine)(void *), void *argument)
{
    enum { STACK_BYTES = 256 << 10 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, routine, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
