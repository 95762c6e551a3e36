// See arch/patching.h.
#pragma once

#include <sys/auxv.h>

#define ARCH_JUMP_REACH (127UL << 20)

__attribute__((weak, used, visibility("hidden"))) bool arch_has_sve;

static inline bool arch_prepare_probes(void)
{
    arch_has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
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
#define ARCH_PROBE_REGISTERS(pair)                                                              \
    pair " x0, x1, [sp];" pair " x2, x3, [sp, 16];" pair " x4, x5, [sp, 32];"                   \
    pair " x6, x7, [sp, 48];" pair " x8, x9, [sp, 64];" pair " x10, x11, [sp, 80];"             \
    pair " x12, x13, [sp, 96];" pair " x14, x15, [sp, 112];" pair " x17, x18, [sp, 128];"

// They lie below the general registers. Writing a NEON register clears the rest of SVE's wider one,
// and a system call clears the predicates too.
#define ARCH_PROBE_VECTORS(move)                                                                \
    "adrp x30, arch_has_sve; ldrb w30, [x30, :lo12:arch_has_sve]; cbnz w30, 8f;"                \
    "sub sp, x29, 144 + 512;"                                                                   \
    ".irp n," ARCH_32_NUMBERS "\n" move " q\\n, [sp, \\n * 16]\n .endr;"                        \
    "b 9f; 8: .arch_extension sve; sub x30, x29, 144; addvl x30, x30, -32; addvl sp, x30, -2;"  \
    ".irp n," ARCH_32_NUMBERS "\n" move " z\\n, [x30, \\n, mul vl]\n .endr;"                    \
    ".irp n," ARCH_16_NUMBERS "\n" move " p\\n, [sp, \\n, mul vl]\n .endr; 9:"
#define ARCH_16_NUMBERS "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
#define ARCH_32_NUMBERS ARCH_16_NUMBERS ", 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"

// Calls C with all registers kept. The result is in x16, and the original's address in x17.
#define ARCH_PROBE_CALL(function)                                                               \
    "sub sp, x29, 144; mrs x17, nzcv;" ARCH_PROBE_REGISTERS("stp") ARCH_PROBE_VECTORS("str")    \
    "mov x3, x0; add x0, x29, 16; ldr x1, [x29, 40]; add x2, x29, 48; bl " function ";"         \
    "mov x16, x0;" ARCH_PROBE_VECTORS("ldr") "sub sp, x29, 144;" ARCH_PROBE_REGISTERS("ldp")    \
    "msr nzcv, x17; ldr x17, [x29, 40]; ldr x17, [x17];"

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
