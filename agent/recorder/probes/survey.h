// Paces a job whose cost follows the size of a process and not what changed in it. A cheap one
// runs at every tick, and a dear one as often as a fixed allowance of CPU time per tick pays for.
#pragma once

#include "support/cpu_time.h"

#include <stdbool.h>
#include <stdint.h>

enum { SURVEY_ALLOWANCE_NS = 1500000 };

struct survey {
    int64_t due_us;
    int64_t started_ns;
    int64_t made_us; // When the last was made,
    int64_t cost_ns; // and what it took.
};

static inline bool survey_begin(struct survey *survey, int64_t now_us)
{
    if (now_us < survey->due_us)
        return false;
    survey->started_ns = thread_cpu_ns();
    return true;
}

static inline void survey_end(struct survey *survey, int64_t now_us, int64_t tick_us)
{
    survey->made_us = now_us;
    survey->cost_ns = thread_cpu_ns() - survey->started_ns;
    int64_t ticks_skipped = survey->cost_ns / SURVEY_ALLOWANCE_NS;
    survey->due_us = now_us + ticks_skipped * tick_us + tick_us / 2;
}
