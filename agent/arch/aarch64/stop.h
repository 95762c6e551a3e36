// Only for arch/stops.h, which explains each function.
//
// Before a stop, the kernel forgets the system call's number, and winds back a call that it means
// to make again.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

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

ARCH_INLINE void arch_set_call(pid_t id, int number)
{
    ptrace(PTRACE_SETREGSET, id, NT_ARM_SYSTEM_CALL, &(struct iovec){&number, sizeof number});
}

// The result has replaced the first argument. /proc still has that, but shows it only for a thread
// that has a call's number.
ARCH_INLINE void arch_restart_call(pid_t id, struct user_regs_struct *registers)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/syscall", id);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    memset(text, 0, sizeof text);
    arch_set_call(id, (int)registers->regs[8]);
    ssize_t bytes = read(file, text, sizeof text - 1);
    arch_set_call(id, -1);
    close(file);
    char *rest = NULL;
    if (bytes > 0 && strtoull(text, &rest, 10) == registers->regs[8] && *rest == ' ') {
        registers->regs[0] = strtoull(rest, NULL, 16);
        registers->pc -= sizeof(uint32_t);
    }
}
