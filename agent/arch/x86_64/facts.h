// Only for arch/arch.h, which explains each name.
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    ARCH_ADDRESS_BITS = 47,
    ARCH_MIN_PAGE_BYTES = 4096,
    ARCH_MAX_PAGE_BYTES = 4096,
    ARCH_TLS_IS_ABOVE = 0,
    ARCH_FRAME_WORDS = 2,
    ARCH_DWARF_FP = 6,
    ARCH_DWARF_SP = 7,
    ARCH_SIGNAL_FP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]),
    ARCH_SIGNAL_SP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
    ARCH_SIGNAL_PC = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
    ARCH_SIGNAL_LINK = 0,
    ARCH_REGISTERS = 16,
    ARCH_SAVED_REGISTERS = 6,
    ARCH_SAVED_BELOW_RETURN = 6,
    ARCH_MAX_VECTOR_BYTES = 2528,
    ARCH_RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    ARCH_RELOCATION_DATA = R_X86_64_GLOB_DAT,
    ARCH_RELOCATION_WORD = R_X86_64_64,
    ARCH_RELOCATION_TLS = R_X86_64_TPOFF64,
    ARCH_SYS_POLL = SYS_poll,
    ARCH_SYS_EPOLL_WAIT = SYS_epoll_wait,
    ARCH_RED_ZONE_BYTES = 128,
    ARCH_PTHREAD_ALIGNMENT = 64,
    ARCH_PTHREAD_TID_OFFSET = 0x2d0,
    ARCH_PTHREAD_KNOWN_BYTES = 0x2d8,
    ARCH_RESTART_YIELDS = 1,
    ARCH_HOTSPOT_BYTECODE_SLOT = -8,
    ARCH_HOTSPOT_CALL_SLOT = -6,
    ARCH_VECTOR_NOTE = NT_X86_XSTATE,
    ARCH_VECTOR_NOTE_BYTES = 2688, // Up to and including AVX-512.
};

#define ARCH_HAS_LINK_REGISTER 0
#define ARCH_FRAME ((const uintptr_t *)__builtin_frame_address(0))
#define ARCH_LOADER "ld-linux-x86-64.so.2"
#define ARCH_SPAWN_VERSION "GLIBC_2.15"
#define ARCH_OLD_SPAWN_VERSION "GLIBC_2.2.5"
#define ARCH_AUDIT AUDIT_ARCH_X86_64

// rax tells a variadic function how many vector arguments it has.
#define ARCH_DIVERT(enter)                                                       \
    "push %rax; push %r9; push %r8; push %rcx; push %rdx; push %rsi; push %rdi;" \
    ".cfi_adjust_cfa_offset 56; mov %rsp, %rdi; call " enter "; mov %rax, %r11;" \
    "pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %r8; pop %r9; pop %rax;"        \
    ".cfi_adjust_cfa_offset -56; jmp *%r11"

#define ARCH_CALL_SAVING(to)                                                                      \
    ".irp saved, rbx, rbp, r12, r13, r14, r15\n push %\\saved; .cfi_adjust_cfa_offset 8\n .endr;" \
    "mov %rsp, %rdx; push %rdx; .cfi_adjust_cfa_offset 8; call " to ";"                           \
    "add $56, %rsp; .cfi_adjust_cfa_offset -56; ret"
