// One-bit locks, each guarding a small part of a table for a few instructions.
// A thread takes them only between thread_enter and thread_leave, so never twice.
#pragma once

#include "preload/base/base.h"

#include <sys/single_threaded.h>

// Bit 0 is the lock. The other bits are its holder's to use.
typedef _Atomic uintptr_t lock_word;

// What the thread holds, in case it never comes back: see escape.h.
struct locks_held {
    lock_word *last; // NULL once that one has been dropped.
    uint32_t count;
};
INTERNAL PER_THREAD struct locks_held locks_held;

bool lock_wait(lock_word *lock, uintptr_t *value, lock_word **note);

// Stores the word's other bits in `value`, and the lock in `note` for as long as it may be held.
// False means that the holder never let go, and that the agent has stopped rather than hang the
// program.
ALWAYS_INLINE bool lock_take_value(lock_word *lock, uintptr_t *value, lock_word **note)
{
    uintptr_t seen = load_relaxed(lock) & ~(uintptr_t)1;
    *value = seen;
    if (__libc_single_threaded)
        return true;
    *note = lock;
    atomic_signal_fence(memory_order_seq_cst);
    if (likely(atomic_compare_exchange_strong_explicit(lock, &seen, seen | 1, memory_order_acquire,
                                                       memory_order_relaxed)))
        return true;
    uintptr_t awaited = 0;
    bool taken = lock_wait(lock, &awaited, note);
    *value = awaited;
    return taken;
}

ALWAYS_INLINE void lock_drop_value(lock_word *lock, uintptr_t value, lock_word **note)
{
    ASSERT(!(value & 1) && (!*note || *note == lock));
    store_release(lock, value);
    atomic_signal_fence(memory_order_seq_cst);
    *note = NULL;
}

ALWAYS_INLINE bool lock_take(lock_word *lock)
{
    uintptr_t unused = 0;
    locks_held.last = lock;
    atomic_signal_fence(memory_order_seq_cst);
    locks_held.count++;
    return lock_take_value(lock, &unused, &locks_held.last);
}

ALWAYS_INLINE void lock_drop(lock_word *lock)
{
    ASSERT(locks_held.count > 0);
    store_release(lock, 0);
    atomic_signal_fence(memory_order_seq_cst);
    locks_held.count--;
    atomic_signal_fence(memory_order_seq_cst);
    locks_held.last = NULL;
}

// Work between these cannot be abandoned midway. It counts as two locks, as nested ones cannot be.
ALWAYS_INLINE void lock_begin_fragile(void)
{
    locks_held.count += 2;
    atomic_signal_fence(memory_order_seq_cst);
}

ALWAYS_INLINE void lock_end_fragile(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    ASSERT(locks_held.count >= 2);
    locks_held.count -= 2;
}

// Drops what the thread holds, including the lock in `note`. False if it was in fragile work.
bool lock_drop_abandoned(lock_word **note);
