// See arch/patching.h.
#pragma once

#define ARCH_JUMP_REACH (127UL << 20)

static inline bool arch_prepare_probes(void)
{
    return true;
}

// A patch moves no call, so a guarded control stack would see nothing amiss.
static inline bool arch_checks_returns(void)
{
    return false;
}

// The stub has put the address of its struct arch_probe in x17. Any call may lose that and x16.
// Above the frame pointer are ARCH_FRAME at 16, that address at 40, the first arguments from 48 and
// the caller's stack from 96.
_Static_assert(ARCH_PROBE_ARGUMENTS == 6 && ARCH_PROBE_STACK_WORDS * 8 == 512, "the layout");

// clang-format off
#define ARCH_PROBE_REGISTERS(pair, vectors)                                                     \
    pair " x0, x1, [sp];" pair " x2, x3, [sp, 16];" pair " x4, x5, [sp, 32];"                   \
    pair " x6, x7, [sp, 48];" pair " x8, x9, [sp, 64];" pair " x10, x11, [sp, 80];"             \
    pair " x12, x13, [sp, 96];" pair " x14, x15, [sp, 112];" pair " x17, x18, [sp, 128];"       \
    "add x30, sp, 144;"                                                                         \
    vectors " {v0.2d-v3.2d}, [x30], 64;" vectors " {v4.2d-v7.2d}, [x30], 64;"                   \
    vectors " {v8.2d-v11.2d}, [x30], 64;" vectors " {v12.2d-v15.2d}, [x30], 64;"                \
    vectors " {v16.2d-v19.2d}, [x30], 64;" vectors " {v20.2d-v23.2d}, [x30], 64;"               \
    vectors " {v24.2d-v27.2d}, [x30], 64;" vectors " {v28.2d-v31.2d}, [x30], 64;"

// Calls C with all registers kept. The result is in x16, and the original's address in x17.
#define ARCH_PROBE_CALL(function)                                                               \
    "sub sp, x29, 656; mrs x17, nzcv;" ARCH_PROBE_REGISTERS("stp", "st1")                       \
    "mov x3, x0; add x0, x29, 16; ldr x1, [x29, 40]; add x2, x29, 48; bl " function ";"         \
    "mov x16, x0;" ARCH_PROBE_REGISTERS("ldp", "ld1") "msr nzcv, x17;"                          \
    "ldr x17, [x29, 40]; ldr x17, [x17];"

#define ARCH_PROBE_LEAVE                                                                        \
    "mov sp, x29; ldp x29, x30, [sp], 96; .cfi_def_cfa sp, 0; .cfi_restore 29; .cfi_restore 30;"

#define ARCH_PROBE(before, after)                                                               \
    ARCH_LANDING                                                                                \
    "mov x16, sp; stp x29, x30, [sp, -96]!; .cfi_def_cfa_offset 96; .cfi_offset 29, -96;"       \
    ".cfi_offset 30, -88; stp x29, x30, [sp, 16]; mov x29, sp; .cfi_def_cfa_register 29;"       \
    "stp x16, x17, [sp, 32]; stp x0, x1, [sp, 48]; stp x2, x3, [sp, 64]; stp x4, x5, [sp, 80];" \
    ARCH_PROBE_CALL(before)                                                                     \
    "tbz x16, 63, 1f; .cfi_remember_state;" ARCH_PROBE_LEAVE "br x17; .cfi_restore_state;"      \
    "1: sub sp, x29, 512; cbz x16, 3f;"                                                         \
    "2: sub x16, x16, 1; add x30, x29, 96; ldr x30, [x30, x16, lsl 3];"                         \
    "str x30, [sp, x16, lsl 3]; cbnz x16, 2b;"                                                  \
    "3: blr x17;"                                                                               \
    ARCH_PROBE_CALL(after)                                                                      \
    ARCH_PROBE_LEAVE "ret"
// clang-format on
