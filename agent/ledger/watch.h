// How an agent learns, at no cost to its hooks, that it should leave.
//
// The watch is the other half of the word that holds the tick, which every hooked call compares.
// While a recorder has the process, the watch is its thread id, and is on its list of robust
// futexes. So when that recorder ends, however it does, the kernel stores WATCH_GONE there.
//
//   zero, GONE or MISSED -> a thread id   A recorder admits the process, or takes it up.
//   GONE -> MISSED                        The agent has noticed, and waits `outage_ms`.
//   anything -> LEAVE                     A detach, or the end of that wait. It is final.
#pragma once

#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>

#define WATCH_GONE ((uint32_t)FUTEX_OWNER_DIED)
#define WATCH_MISSED ((uint32_t)FUTEX_OWNER_DIED | FUTEX_WAITERS)
#define WATCH_LEAVE ((uint32_t)FUTEX_WAITERS)

static inline bool watch_has_ended(uint32_t watch)
{
    return watch == WATCH_GONE || watch == WATCH_MISSED || watch == WATCH_LEAVE;
}
