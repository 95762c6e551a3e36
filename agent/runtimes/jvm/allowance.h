// Limits how often something dear is done. Threads may race, and so take a few too many.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct allowance {
    _Atomic uint32_t second;
    _Atomic uint32_t taken;
};

static inline bool allowance_take(struct allowance *allowance, uint32_t each_second)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (allowance->second != (uint32_t)now.tv_sec) {
        allowance->second = (uint32_t)now.tv_sec;
        allowance->taken = 0;
    }
    return allowance->taken < each_second && ++allowance->taken;
}
