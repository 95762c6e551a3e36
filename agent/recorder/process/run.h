// What all the parts of a recorder share. Times named *_us are CLOCK_MONOTONIC microseconds, as
// g_get_monotonic_time gives them.
#pragma once

#include "ledger/control.h"
#include "support/settings.h"

struct process;

struct run {
    struct settings *settings;
    struct control_address address;
    pid_t command;    // The process that the recorder was started for.
    bool is_standing; // It waits for any process, and is its own `command`.
    int64_t started_us;
    GPtrArray *processes; // In order of admission, until their ends are stored.
    uint32_t followed;    // A bit for each pair of --follow that any of them has had.
    GQueue remarks;       // Until they are committed.

    GSource *alarm;                           // Starts the next round.
    void (*observe)(struct process *process); // Takes an observation out of turn.

    struct names *names; // symbols/names.c
};

// Brings the next round forward to no later than `delay_us` from now.
static inline void run_wake(struct run *run, int64_t delay_us)
{
    int64_t wanted_us = g_get_monotonic_time() + delay_us;
    int64_t set_us = g_source_get_ready_time(run->alarm);
    if (set_us < 0 || wanted_us < set_us)
        g_source_set_ready_time(run->alarm, wanted_us);
}
