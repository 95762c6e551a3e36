#include "preload/core/lock.h"

#include "ledger/raw_syscall.h"
#include "preload/core/process.h"

#include <time.h>

// Sleeping, unlike yielding, lets a holder of lower priority run. The naps add up to over 5 s.
enum { SPINS = 200, YIELDS = 20, NAPS = 25000, NAP_NS = 200000 };

bool lock_wait(lock_word *lock, uintptr_t *value)
{
    for (int round = 0; round < SPINS + YIELDS + NAPS && process_is_monitored(); round++) {
        *value = load_relaxed(lock);
        if (!(*value & 1) && atomic_compare_exchange_strong(lock, value, *value | 1))
            return true;
        if (round < SPINS)
            __builtin_ia32_pause();
        else if (round < SPINS + YIELDS)
            raw_syscall(SYS_sched_yield);
        else
            raw_syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0,
                        &(struct timespec){.tv_nsec = NAP_NS});
    }
    process_give_up();
    return false;
}
