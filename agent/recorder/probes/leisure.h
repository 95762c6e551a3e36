// In a service that has long been running, some surveys' news can wait for a few ticks.
#pragma once

#include "recorder/probes/probes.h"

static inline bool survey_can_wait(const struct survey *survey, const struct process *process)
{
    enum { SETTLED_OLD_AGES = 4, ALLOWANCE_NS = 150000, MOST_SKIPPED = 4 };
    int64_t tick_us = process->settings->tick_us;
    int64_t skipped = MIN(survey->cost_ns / ALLOWANCE_NS, MOST_SKIPPED);
    return skipped > 1 && !probes_at_exit(process) &&
           process->tick > SETTLED_OLD_AGES * settings_old_after_ticks(process->settings) &&
           process->observed_us < survey->made_us + skipped * tick_us + tick_us / 2;
}
