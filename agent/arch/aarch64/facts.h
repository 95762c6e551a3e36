// Only for arch/arch.h, which explains each name.
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define ARCH_IN_SIGNAL_FRAME(field) (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.field))

enum {
    ARCH_ADDRESS_BITS = 48,
    ARCH_MIN_PAGE_BYTES = 4096,
    ARCH_MAX_PAGE_BYTES = 65536,
    ARCH_TLS_IS_ABOVE = 1,
    ARCH_FRAME_WORDS = 3,
    ARCH_DWARF_FP = 29,
    ARCH_DWARF_SP = 31,
    ARCH_SIGNAL_FP = ARCH_IN_SIGNAL_FRAME(regs[29]),
    ARCH_SIGNAL_LINK = ARCH_IN_SIGNAL_FRAME(regs[30]),
    ARCH_SIGNAL_SP = ARCH_IN_SIGNAL_FRAME(sp),
    ARCH_SIGNAL_PC = ARCH_IN_SIGNAL_FRAME(pc),
    ARCH_REGISTERS = 31,
    ARCH_SAVED_REGISTERS = 20, // x19 to x30, and d8 to d15, to which compilers spill pointers.
    ARCH_SAVED_BELOW_RETURN = 1,
    ARCH_MAX_VECTOR_BYTES = 512,
    ARCH_RELOCATION_CALL = R_AARCH64_JUMP_SLOT,
    ARCH_RELOCATION_DATA = R_AARCH64_GLOB_DAT,
    ARCH_RELOCATION_WORD = R_AARCH64_ABS64,
    ARCH_RELOCATION_TLS = R_AARCH64_TLS_TPREL,
    ARCH_SYS_POLL = SYS_ppoll,
    ARCH_SYS_EPOLL_WAIT = SYS_epoll_pwait,
    ARCH_RED_ZONE_BYTES = 0,
    ARCH_PTHREAD_ALIGNMENT = 16,
    ARCH_PTHREAD_TID_OFFSET = 0xd0,
    ARCH_PTHREAD_KNOWN_BYTES = 0x318,
    ARCH_RESTART_YIELDS = 0,
    ARCH_HOTSPOT_BYTECODE_SLOT = -9,
    ARCH_HOTSPOT_CALL_SLOT = -8,
    ARCH_VECTOR_NOTE = NT_FPREGSET,
    ARCH_VECTOR_NOTE_BYTES = 512,
};

#define ARCH_HAS_LINK_REGISTER 1

// A frame record may lie anywhere in its frame, and its return address may be signed, so this is a
// copy. alloca makes it last as long as the function.
#define ARCH_FRAME                                                           \
    arch_fill_frame(__builtin_alloca(ARCH_FRAME_WORDS * sizeof(uintptr_t)),  \
                    __builtin_frame_address(0), __builtin_return_address(0), \
                    __builtin_dwarf_cfa())

#define ARCH_LOADER "ld-linux-aarch64.so.1"
#define ARCH_SPAWN_VERSION "GLIBC_2.17"
#define ARCH_AUDIT AUDIT_ARCH_AARCH64

// Where branch targets are checked, a call through a pointer must land on `bti c`, and a jump may
// do so only through x16 or x17. As a hint, it assembles for any processor.
#define ARCH_LANDING "hint 34;"

// x8 says where a large result goes.
#define ARCH_DIVERT(enter)                                                                    \
    ARCH_LANDING                                                                              \
    "stp x29, x30, [sp, -96]!; .cfi_def_cfa_offset 96; .cfi_offset 29, -96;"                  \
    ".cfi_offset 30, -88; mov x29, sp; stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32];"           \
    "stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]; stp x8, xzr, [sp, 80];"                      \
    "add x0, sp, 16; bl " enter "; mov x16, x0;"                                              \
    "ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64];" \
    "ldr x8, [sp, 80]; ldp x29, x30, [sp], 96; .cfi_restore 29; .cfi_restore 30;"             \
    ".cfi_def_cfa_offset 0; br x16"

#define ARCH_CALL_SAVING(to)                                                             \
    ARCH_LANDING                                                                         \
    "stp x29, x30, [sp, -160]!; .cfi_def_cfa_offset 160; .cfi_offset 29, -160;"          \
    ".cfi_offset 30, -152; mov x29, sp; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32];" \
    "stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80];"            \
    "stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128];"            \
    "stp d14, d15, [sp, 144]; mov x2, sp; bl " to "; ldp x29, x30, [sp], 160;"           \
    ".cfi_restore 29; .cfi_restore 30; .cfi_def_cfa_offset 0; ret"
