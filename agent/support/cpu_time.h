// The CPU time that the calling thread has used, by which periodic work is paced.
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t thread_cpu_us(void)
{
    return thread_cpu_ns() / 1000;
}
