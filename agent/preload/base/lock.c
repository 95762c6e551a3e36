#include "preload/base/lock.h"

#include "ledger/raw_syscall.h"
#include "preload/base/process.h"

#include <time.h>

// Sleeping, unlike yielding, lets a holder of lower priority run. The naps add up to over 5 s.
enum { SPINS = 200, YIELDS = 20, NAPS = 25000, NAP_NS = 200000, DOUBTING_NAPS = 5 };

PER_THREAD struct locks_held locks_held;

static void pause_in(int round)
{
    if (round < SPINS)
        arch_pause();
    else if (round < SPINS + YIELDS)
        raw_syscall(SYS_sched_yield);
    else
        raw_syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = NAP_NS});
}

bool lock_wait(lock_word *lock, uintptr_t *value, lock_word **note)
{
    static lock_word never_taken;
    for (int round = 0; round < SPINS + YIELDS + NAPS && process_finishes_calls(); round++) {
        *value = load_relaxed(lock);
        if (!(*value & 1)) {
            *note = lock;
            if (atomic_compare_exchange_strong(lock, value, *value | 1))
                return true;
        }
        *note = &never_taken;
        pause_in(round);
    }
    process_give_up();
    return false;
}

// A thread notes a lock just before taking it and just after dropping it, so a noted lock may be
// another thread's. That thread would soon drop it.
static void drop_if_held(lock_word *lock)
{
    for (int round = 0; lock && load_relaxed(lock) & 1; round++) {
        if (round == SPINS + YIELDS + DOUBTING_NAPS) {
            *lock &= ~(uintptr_t)1;
            return;
        }
        pause_in(round);
    }
}

bool lock_drop_abandoned(lock_word **note)
{
    if (locks_held.count > (locks_held.last ? 1 : 0))
        return false;
    drop_if_held(locks_held.count ? locks_held.last : NULL);
    drop_if_held(*note);
    locks_held = (struct locks_held){0};
    *note = NULL;
    return true;
}
