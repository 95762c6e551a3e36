// See arch/patching.h.
#pragma once

#include <cpuid.h>

#define ARCH_JUMP_REACH (2000UL << 20)

static inline bool arch_prepare_probes(void)
{
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid(1, &unused, &unused, &features, &unused) && features & bit_OSXSAVE;
}

// Without a shadow stack, rdsspq does nothing.
static inline bool arch_checks_returns(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
}

// The stub has pushed the frame pointer and the address of its struct arch_probe. Below the frame
// pointer are then that address, the result of `before` at -16, and the first arguments from -64.
// The copy of the caller's stack starts at -624, which is 640 below the original, so as aligned.
_Static_assert(ARCH_PROBE_ARGUMENTS == 6 && ARCH_PROBE_STACK_WORDS * 8 <= 624 - 64, "the layout");

// clang-format off
// Calls C with all registers kept. The mask of xsave is that of SSE, AVX and AVX-512, which take
// 2688 bytes. Its header must start as zeros.
#define ARCH_PROBE_CALL(function)                                                         \
    "push %rax; push %rcx; push %rdx; push %rsi; push %rdi;"                              \
    "push %r8; push %r9; push %r10; push %r11;"                                           \
    "mov %rax, %rcx; sub $2688, %rsp; and $-64, %rsp; xor %edx, %edx;"                    \
    ".irp at, 512, 520, 528, 536, 544, 552, 560, 568; mov %rdx, \\at(%rsp); .endr;"       \
    "mov $0xe6, %eax; xsave (%rsp);"                                                      \
    "mov %rbp, %rdi; mov -8(%rbp), %rsi; lea -64(%rbp), %rdx; call " function ";"         \
    "mov %rax, -16(%rbp); mov $0xe6, %eax; xor %edx, %edx; xrstor (%rsp);"                \
    "lea -696(%rbp), %rsp; pop %r11; pop %r10; pop %r9; pop %r8;"                         \
    "pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %rax;"

#define ARCH_PROBE(before, after)                                                         \
    ".cfi_def_cfa_offset 24; .cfi_offset %rbp, -16; endbr64;"                             \
    "lea 8(%rsp), %rbp; .cfi_def_cfa %rbp, 16; lea -624(%rbp), %rsp;"                     \
    "mov %rdi, -64(%rbp); mov %rsi, -56(%rbp); mov %rdx, -48(%rbp);"                      \
    "mov %rcx, -40(%rbp); mov %r8, -32(%rbp); mov %r9, -24(%rbp);"                        \
    ARCH_PROBE_CALL(before)                                                               \
    "mov -16(%rbp), %rcx; mov -8(%rbp), %rdi; mov (%rdi), %rdi; mov %rdi, -16(%rbp);"     \
    "test %rcx, %rcx; jz 2f; jns 1f;"                                                     \
    /* What lies just below the stack pointer is safe from signals. */                    \
    "mov -40(%rbp), %rcx; mov -64(%rbp), %rdi; .cfi_remember_state;"                      \
    "leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp; jmp *-24(%rsp); .cfi_restore_state;" \
    "1: mov 8(%rbp, %rcx, 8), %rdi; mov %rdi, -8(%rsp, %rcx, 8); dec %rcx; jnz 1b;"       \
    "2: mov -40(%rbp), %rcx; mov -64(%rbp), %rdi; call *-16(%rbp);"                       \
    ARCH_PROBE_CALL(after)                                                                \
    "leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp; ret"
// clang-format on
