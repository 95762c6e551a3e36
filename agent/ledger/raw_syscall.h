// System calls that reach no hook, leave errno alone and are not cancellation points.
#pragma once

#include "arch/arch.h"

#include <sys/syscall.h>

// Returns the result, or minus an error number.
#define raw_syscall(...) RAW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// Returns the previous mask, for raw_restore_signals.
static inline unsigned long raw_block_signals(void)
{
    unsigned long all = ~0UL;
    unsigned long previous = 0;
    raw_syscall(SYS_rt_sigprocmask, 2 /* SIG_SETMASK */, &all, &previous, sizeof all);
    return previous;
}

static inline void raw_restore_signals(unsigned long mask)
{
    raw_syscall(SYS_rt_sigprocmask, 2 /* SIG_SETMASK */, &mask, 0, sizeof mask);
}
