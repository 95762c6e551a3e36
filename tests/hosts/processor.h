// What test programs know of the processor, beyond agent/arch/arch.h.
//
// generated_code        A function with no unwind information. It calls its first argument, with
//                       the second in the frame pointer's register and on the stack.
// put_address_in_code   Writes at most 16 bytes of code that load an address, as a JIT compiler
// would. wait_with_register    Calls epoll_wait for one event, with ~*hidden in a register and
// nowhere else.
//                       Leaves that in *hidden.
#pragma once

#include "arch/arch.h"

#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static inline pid_t raw_fork(void)
{
#ifdef SYS_fork
    return (pid_t)syscall(SYS_fork);
#else
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
}

#if defined(__x86_64__)

static const unsigned char generated_code[] = {
    0x55,             // push rbp
    0x48, 0x89, 0xf5, // mov rbp, rsi
    0x56, 0x56,       // push rsi, twice
    0xff, 0xd7,       // call rdi
    0x59, 0x59,       // pop rcx, twice
    0x5d,             // pop rbp
    0xc3,             // ret
};

ARCH_INLINE long wait_with_register(int watcher, struct epoll_event *event, unsigned long *hidden)
{
    long result = SYS_epoll_wait;
    __asm__ volatile("not %1; mov $-1, %%r10; xor %%r8, %%r8; xor %%r9, %%r9; syscall"
                     : "+a"(result), "+b"(*hidden)
                     : "D"(watcher), "S"(event), "d"(1)
                     : "rcx", "r8", "r9", "r10", "r11", "memory");
    return result;
}

static inline void put_address_in_code(char *code, const void *address)
{
    memcpy(mempcpy(code, "\x90\x48\xb8", 3), &address, sizeof address); // nop; movabs rax
}

#elif defined(__aarch64__)

static inline void put_address_in_code(char *code, const void *address)
{
    for (uint32_t part = 0; part < 3; part++) {
        uint32_t bits = (uintptr_t)address >> 16 * part & 0xffff;
        uint32_t move = (part ? 0xf2800000 : 0xd2800000) | part << 21 | bits << 5; // movk or movz
        memcpy(code + sizeof move * part, &move, sizeof move);
    }
}

static const uint32_t generated_code[] = {
    0xa9be7bfd, // stp x29, x30, [sp, -32]!
    0xaa0103fd, // mov x29, x1
    0xa90107e1, // stp x1, x1, [sp, 16]
    0xd63f0000, // blr x0
    0xa8c27bfd, // ldp x29, x30, [sp], 32
    0xd65f03c0, // ret
};

ARCH_INLINE long wait_with_register(int watcher, struct epoll_event *event, unsigned long *hidden)
{
    register long x0 __asm__("x0") = watcher;
    register void *x1 __asm__("x1") = event;
    register unsigned long x19 __asm__("x19") = *hidden;
    __asm__ volatile("mvn x19, x19; mov x2, 1; mov x3, -1; mov x4, 0; mov x5, 0; mov x8, %3; svc 0"
                     : "+r"(x0), "+r"(x19)
                     : "r"(x1), "i"(SYS_epoll_pwait)
                     : "x2", "x3", "x4", "x5", "x8", "memory");
    *hidden = x19;
    return x0;
}

#endif
