// A thread that ptrace has stopped. A processor's folder defines these in stop.h. They take no
// lock.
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

// Changes the registers so that a system call that failed with EINTR is made again. With
// ARCH_RESTART_YIELDS, a handler that runs first makes it fail after all.
ARCH_INLINE void arch_restart_call(pid_t id, struct user_regs_struct *registers);

#if defined(__x86_64__)
#include "arch/x86_64/stop.h"
#else
#include "arch/aarch64/stop.h"
#endif
