// Everything in libc that copies or closes a descriptor.
#include "preload/handles/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COPYING(function, parameters, arguments)                                  \
    HOOK(int, function, UNWRAP parameters)                                        \
    {                                                                             \
        return descriptors_copied(THIS_CALL, REAL(function) arguments, original); \
    }

COPYING(dup, (int original), (original))
COPYING(dup2, (int original, int copy), (original, copy))
COPYING(__dup2, (int original, int copy), (original, copy))
COPYING(dup3, (int original, int copy, int flags), (original, copy, flags))

HOOK(int, pidfd_getfd, int pidfd, int theirs, unsigned flags)
{
    return descriptors_copied(THIS_CALL, REAL(pidfd_getfd)(pidfd, theirs, flags), -1);
}

#define CONTROLLING(function)                                                   \
    HOOK(int, function, int descriptor, int command, ...)                       \
    {                                                                           \
        va_list rest;                                                           \
        va_start(rest, command);                                                \
        int result = REAL(function)(descriptor, command, va_arg(rest, void *)); \
        va_end(rest);                                                           \
        if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)                   \
            descriptors_copied(THIS_CALL, result, descriptor);                  \
        return result;                                                          \
    }

CONTROLLING(fcntl)
CONTROLLING(fcntl64)
CONTROLLING(__fcntl)

// Linux releases the descriptor whatever else goes wrong.
#define CLOSING(function, parameter, argument, descriptor_of_argument) \
    HOOK(int, function, parameter)                                     \
    {                                                                  \
        int closed = descriptor_of_argument;                           \
        bool unknown = descriptors_closing(closed);                    \
        int result = REAL(function)(argument);                         \
        if (unknown && (result != -1 || errno != EBADF))               \
            descriptors_closed_unknown(closed);                        \
        return result;                                                 \
    }

CLOSING(close, int descriptor, descriptor, descriptor)
CLOSING(__close, int descriptor, descriptor, descriptor)
CLOSING(mq_close, int descriptor, descriptor, descriptor)
CLOSING(fclose, FILE *stream, stream, descriptors_of_stream(stream))
CLOSING(pclose, FILE *stream, stream, descriptors_of_stream(stream))
CLOSING(endmntent, FILE *stream, stream, descriptors_of_stream(stream))
CLOSING(closedir, DIR *stream, stream, stream ? dirfd(stream) : -1)

static void closing_range(unsigned first, unsigned last, int flags)
{
    if (first <= last && !(flags & ~CLOSE_RANGE_UNSHARE))
        descriptors_closing_range(first, last);
}

HOOK(int, close_range, unsigned first, unsigned last, int flags)
{
    closing_range(first, last, flags);
    return REAL(close_range)(first, last, flags);
}

HOOK(void, closefrom, int first)
{
    closing_range(first < 0 ? 0 : (unsigned)first, ~0U, 0);
    REAL(closefrom)(first);
}

// libuv closes through syscall(). Every other call must leave no frame of the agent's behind,
// because some switch stacks or return twice.
typedef long syscall_function(long number, long first, long second, long third);
INTERNAL syscall_function hook_syscall;
HOOK_ROW(NULL, syscall);

__attribute__((used)) static long closing_syscall(long number, long first, long second, long third)
{
    if (number == SYS_close_range)
        closing_range((unsigned)first, (unsigned)second, (int)third);
    bool unknown = number == SYS_close && descriptors_closing((int)first);
    long result = REAL(syscall)(number, first, second, third);
    if (unknown && result == 0)
        descriptors_closed_unknown((int)first);
    return result;
}

_Static_assert(SYS_close == 3 && SYS_close_range == 436 && offsetof(struct hook, real) == 24,
               "the numbers in the assembly");
__asm__(".text\n"
        ".globl syscall, hook_syscall\n"
        ".hidden hook_syscall\n"
        ".type syscall, @function\n"
        "syscall: hook_syscall:\n"
        "    .cfi_startproc\n"
        "    cmp $3, %rdi; je closing_syscall\n"
        "    cmp $436, %rdi; je closing_syscall\n"
        "    cmpq $0, slot_syscall+24(%rip); jne 1f\n"
        "    push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax\n"
        "    .cfi_adjust_cfa_offset 56\n"
        "    lea slot_syscall(%rip), %rdi; call hook_resolve\n"
        "    pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi\n"
        "    .cfi_adjust_cfa_offset -56\n"
        "1:  jmp *slot_syscall+24(%rip)\n"
        "    .cfi_endproc\n"
        ".size syscall, . - syscall\n");
