// Only for arch/stops.h, which explains each function.
#pragma once

ARCH_INLINE struct arch_stop arch_describe_stop(pid_t id __attribute__((unused)),
                                                const struct user_regs_struct *registers)
{
    long call = (long)registers->orig_rax;
    // No vector register outlasts a call.
    return (struct arch_stop){registers->rsp, registers->rip, call, (long)registers->rax,
                              .vector_bytes = call < 0 ? ARCH_VECTOR_NOTE_BYTES : 0};
}

ARCH_INLINE uint64_t arch_build_address(uint64_t registers[ARCH_REGISTERS + 1]
                                        __attribute__((unused)),
                                        uint64_t end __attribute__((unused)),
                                        uint32_t last __attribute__((unused)))
{
    return 0;
}

ARCH_INLINE void arch_restart_call(const struct arch_sleep *before __attribute__((unused)),
                                   struct user_regs_struct *registers)
{
    registers->rax = -514ULL; // The kernel's ERESTARTNOHAND.
}
