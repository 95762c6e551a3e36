// What only a scan needs: a thread that ptrace has stopped, and generated code. A processor's
// folder defines these in stop.h. They take no lock.
#pragma once

#include "arch/arch.h"

#include <sys/types.h>

struct arch_stop {
    uint64_t stack_pointer;
    uint64_t counter;
    long call; // Negative unless it is in a system call.
    long result;
    // The bytes of ARCH_VECTOR_NOTE that can hold anything.
    size_t first_vector_byte;
    size_t vector_bytes;
};
ARCH_INLINE struct arch_stop arch_describe_stop(pid_t id, const struct user_regs_struct *registers);

// A sleeping thread's line of /proc/ID/syscall.
struct arch_sleep {
    pid_t id;
    uint64_t call;
    uint64_t arguments[6];
    uint64_t stack_pointer;
    uint64_t counter;
};

// Changes the registers so that a system call that failed with EINTR is made again, if that is
// safe. With ARCH_RESTART_YIELDS, a handler that runs first makes it fail after all. Without it,
// `before` must say how the thread slept just before the stop.
ARCH_INLINE void arch_restart_call(const struct arch_sleep *before,
                                   struct user_regs_struct *registers);

// Follows code that makes an address from pieces. `last` is the four bytes before `end`, and
// `registers` starts as zeros. Returns what that instruction may have completed, or zero.
ARCH_INLINE uint64_t arch_build_address(uint64_t registers[ARCH_REGISTERS + 1], uint64_t end,
                                        uint32_t last);

#if defined(__x86_64__)
#include "arch/x86_64/stop.h"
#else
#include "arch/aarch64/stop.h"
#endif
