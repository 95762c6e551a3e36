// Only for arch/stops.h, which explains each function.
//
// Before a stop, the kernel forgets the system call's number, and winds back a call that it means
// to make again.
#pragma once

#include <string.h>
#include <sys/ptrace.h>

ARCH_INLINE bool arch_is_call_at(pid_t id, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, id, address, NULL) == ARCH_SVC;
}

ARCH_INLINE struct arch_stop arch_describe_stop(pid_t id, const struct user_regs_struct *registers)
{
    enum { V8_TO_V15 = 128 }; // Where they start, and their size. A callee keeps no others.
    bool has_returned = arch_is_call_at(id, registers->pc - sizeof(uint32_t));
    if (!has_returned && !arch_is_call_at(id, registers->pc))
        return (struct arch_stop){registers->sp, registers->pc, -1, 0, 0, ARCH_VECTOR_NOTE_BYTES};
    return (struct arch_stop){registers->sp,
                              registers->pc,
                              (long)registers->regs[8],
                              has_returned ? (long)registers->regs[0] : 0,
                              V8_TO_V15,
                              V8_TO_V15};
}

// movz sets 16 bits of a register and clears the rest, and each movk sets 16 more.
ARCH_INLINE uint64_t arch_build_address(uint64_t registers[ARCH_REGISTERS + 1], uint64_t end,
                                        uint32_t last)
{
    if (end % sizeof last != 0 || (last & 0xdf800000) != 0xd2800000)
        return 0;
    bool keeps = last >> 29 & 1;
    unsigned shift = (last >> 21 & 3) * 16;
    uint64_t *value = &registers[last & 31];
    *value = (keeps ? *value & ~(0xffffUL << shift) : 0) | (uint64_t)(last >> 5 & 0xffff) << shift;
    return keeps ? *value : 0;
}

// The result has replaced the first argument, so that comes from before the stop. A thread that
// reads or writes could have gone on to another descriptor since, so only waits are made again.
ARCH_INLINE void arch_restart_call(const struct arch_sleep *before,
                                   struct user_regs_struct *registers)
{
    bool is_wait = before->call == SYS_epoll_pwait || before->call == SYS_epoll_pwait2 ||
                   before->call == SYS_rt_sigtimedwait;
    if (is_wait && before->call == registers->regs[8] && before->counter == registers->pc &&
        before->stack_pointer == registers->sp &&
        memcmp(before->arguments + 1, registers->regs + 1, 5 * sizeof(uint64_t)) == 0) {
        registers->regs[0] = before->arguments[0];
        registers->pc -= sizeof(uint32_t);
    }
}
