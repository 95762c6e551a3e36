// Only for arch/arch.h, which explains each function.
#pragma once

#include <emmintrin.h>

ARCH_INLINE size_t arch_page_bytes(void)
{
    return ARCH_MIN_PAGE_BYTES;
}

ARCH_INLINE long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

ARCH_INLINE long arch_poll(struct pollfd *wanted, size_t count, int timeout_ms)
{
    return arch_syscall(SYS_poll, (long)wanted, (long)count, timeout_ms, 0, 0, 0);
}

ARCH_INLINE bool arch_is_fork(long number)
{
    return number == SYS_fork;
}

ARCH_INLINE void arch_pause(void)
{
    _mm_pause();
}

ARCH_INLINE unsigned arch_find_key(const uint8_t keys[32], uint8_t key)
{
    const __m128i *halves = (const __m128i *)keys;
    __m128i wanted = _mm_set1_epi8((char)key);
    uint32_t low = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(halves), wanted));
    uint32_t high =
        (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(halves + 1), wanted));
    return (unsigned)__builtin_ctzl(1UL << 32 | high << 16 | low);
}

ARCH_INLINE void *arch_resolve_ifunc(void *resolver)
{
    return ((void *(*)(void))resolver)();
}

ARCH_INLINE const uintptr_t *arch_callers_stack(const uintptr_t *frame)
{
    return frame + 2;
}

ARCH_INLINE bool arch_is_signal_return(uintptr_t address __attribute__((unused)))
{
    return false;
}

ARCH_INLINE uintptr_t arch_unsigned_address(uintptr_t saved)
{
    return saved;
}

// glibc disguises it with a guard from the thread's control block.
ARCH_INLINE uintptr_t arch_jump_target(const uintptr_t *buffer)
{
    enum { SAVED_STACK_POINTER = 6, POINTER_GUARD = 6, ROTATION = 17 };
    uintptr_t word = buffer[SAVED_STACK_POINTER];
    return (word >> ROTATION | word << (64 - ROTATION)) ^
           ((const uintptr_t *)__builtin_thread_pointer())[POINTER_GUARD];
}

ARCH_INLINE const uintptr_t *arch_exit_stack(const uintptr_t *slot)
{
    return slot + 2; // Past exit()'s own padding.
}

ARCH_INLINE struct arch_thread arch_describe_thread(const ucontext_t *context)
{
    enum { SYSCALL_BYTES = 2, XSTATE_MAGIC = 12, XSTATE_BYTES = 16, HAS_XSTATE = 0x46505853 };
    const greg_t *registers = context->uc_mcontext.gregs;
    const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
    struct arch_thread thread = {(uint64_t)registers[REG_RSP]};
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        thread.registers[i] = (uint64_t)registers[i];
    // A system call leaves its return address in rcx. One that is to be made again is before that.
    if (registers[REG_RCX] == registers[REG_RIP] ||
        registers[REG_RCX] == registers[REG_RIP] + SYSCALL_BYTES) {
        thread.counter = (uint64_t)registers[REG_RCX]; // No vector register outlasts one.
    } else if (state) {
        const uint32_t *notes = state->__glibc_reserved1;
        size_t all = notes[XSTATE_MAGIC] == HAS_XSTATE ? notes[XSTATE_BYTES] : sizeof *state;
        size_t bytes = all - offsetof(struct _libc_fpstate, _xmm);
        thread.vectors = (uintptr_t)state->_xmm;
        thread.vector_bytes = bytes < ARCH_MAX_VECTOR_BYTES ? bytes : ARCH_MAX_VECTOR_BYTES;
    }
    return thread;
}

// It points to itself twice.
ARCH_INLINE bool arch_is_pthread(const uint64_t *words, uint64_t address)
{
    return words[0] == address && words[2] == address;
}
