// System calls that reach no hook, leave errno alone and are not cancellation points.
#pragma once

#include <sys/syscall.h>

// Returns the result, or minus an error number.
#define raw_syscall(...) RAW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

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
