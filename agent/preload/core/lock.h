// One-bit locks, each guarding a small part of a table for a few instructions.
// A thread takes them only between thread_enter and thread_leave, so never twice.
#pragma once

#include "preload/core/base.h"

#include <sys/single_threaded.h>

// Bit 0 is the lock. The other bits are its holder's to use.
typedef _Atomic uintptr_t lock_word;

bool lock_wait(lock_word *lock, uintptr_t *value);

// Stores the word's other bits in `value`. False means that the holder never let go, and that
// the agent has stopped rather than hang the program.
ALWAYS_INLINE bool lock_take_value(lock_word *lock, uintptr_t *value)
{
    uintptr_t seen = load_relaxed(lock) & ~(uintptr_t)1;
    *value = seen;
    if (__libc_single_threaded ||
        likely(atomic_compare_exchange_strong_explicit(lock, &seen, seen | 1, memory_order_acquire,
                                                       memory_order_relaxed)))
        return true;
    uintptr_t awaited = 0;
    bool taken = lock_wait(lock, &awaited);
    *value = awaited;
    return taken;
}

ALWAYS_INLINE void lock_drop_value(lock_word *lock, uintptr_t value)
{
    store_release(lock, value);
}

ALWAYS_INLINE bool lock_take(lock_word *lock)
{
    uintptr_t unused = 0;
    return lock_take_value(lock, &unused);
}

ALWAYS_INLINE void lock_drop(lock_word *lock)
{
    lock_drop_value(lock, 0);
}
