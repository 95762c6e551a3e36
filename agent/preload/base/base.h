// What every file of the agent uses.
#pragma once

#include "arch/arch.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

// Lets other files reach a variable without going through the GOT.
#define INTERNAL extern __attribute__((visibility("hidden")))

// A variable that a forked child starts with as zero. A detach clears it too.
#define PER_PROCESS __attribute__((section("tenure_per_process")))

// The same, but it outlasts a detach.
#define UNTIL_FORK __attribute__((section("tenure_until_fork")))

// The other models may allocate on first use.
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

#define load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define load_acquire(object) atomic_load_explicit(object, memory_order_acquire)
#define store_relaxed(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define store_release(object, value) atomic_store_explicit(object, value, memory_order_release)

// Only the tests' builds check invariants: see tests/verify/. A failure is a trap at that line.
#ifdef TENURE_ASSERTS
#define ASSERT(condition) ((condition) ? (void)0 : __builtin_trap())
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

// The high bits are the well mixed ones.
static inline uint64_t hash_word(uint64_t word)
{
    return word * 0x9e3779b97f4a7c15;
}

// `alignment` is a power of two.
static inline size_t align_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

// The smallest N for which 2^N >= size.
static inline unsigned log2_up(size_t size)
{
    return size <= 1 ? 0 : 64 - (unsigned)__builtin_clzl(size - 1);
}
