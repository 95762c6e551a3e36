// Only for arch/arch.h, which explains each function.
#pragma once

#include <arm_neon.h>
#include <setjmp.h>
#include <time.h>

#define ARCH_SVC 0xd4000001U

// The loader has the figure before any of the program's code runs.
ARCH_INLINE size_t arch_page_bytes(void)
{
    return (size_t)getpagesize();
}

ARCH_INLINE long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

ARCH_INLINE long arch_poll(struct pollfd *wanted, size_t count, int timeout_ms)
{
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    return arch_syscall(SYS_ppoll, (long)wanted, (long)count, timeout_ms < 0 ? 0 : (long)&timeout,
                        0, 0, 0);
}

ARCH_INLINE bool arch_is_fork(long number __attribute__((unused)))
{
    return false;
}

// `yield` does nothing on a core with one thread.
ARCH_INLINE void arch_pause(void)
{
    __asm__ volatile("isb");
}

// Four bits for each of 16 bytes, set if it is the key.
ARCH_INLINE uint64_t arch_match_keys(const uint8_t keys[16], uint8_t key)
{
    uint16x8_t equal = vreinterpretq_u16_u8(vceqq_u8(vld1q_u8(keys), vdupq_n_u8(key)));
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(equal, 4)), 0);
}

ARCH_INLINE unsigned arch_find_key(const uint8_t keys[32], uint8_t key)
{
    uint64_t low = arch_match_keys(keys, key);
    uint64_t high = arch_match_keys(keys + 16, key);
    unsigned in_high = high ? (unsigned)__builtin_ctzl(high) : 64;
    return (low ? (unsigned)__builtin_ctzl(low) : 64 + in_high) / 4;
}

// The agent may not be able to call getauxval yet. Told of no features, a resolver picks code that
// any processor runs; those of libc look for themselves.
ARCH_INLINE void *arch_resolve_ifunc(void *resolver)
{
    return ((void *(*)(uint64_t, const void *))resolver)(0, NULL);
}

// xpaclri knows how many bits the kernel gives to addresses, and is a hint like `bti`.
ARCH_INLINE uintptr_t arch_unsigned_address(uintptr_t saved)
{
    register uintptr_t x30 __asm__("x30") = saved;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

ARCH_INLINE const uintptr_t *arch_fill_frame(uintptr_t *words, const uintptr_t *record,
                                             const void *return_address, const void *callers_stack)
{
    words[0] = record[0];
    words[1] = (uintptr_t)return_address;
    words[2] = (uintptr_t)callers_stack;
    return words;
}

ARCH_INLINE const uintptr_t *arch_callers_stack(const uintptr_t *frame)
{
    return (const uintptr_t *)frame[2];
}

// Code may be mapped for execution only. The kernel reads the new mask before it finds that there
// is no such way to apply one.
ARCH_INLINE uint32_t arch_instruction_at(uintptr_t address)
{
    enum { INVALID = -22 };
    bool readable = address >= ARCH_MIN_PAGE_BYTES && address % sizeof(uint32_t) == 0 &&
                    arch_syscall(SYS_rt_sigprocmask, -1, (long)(address & ~7UL), 0,
                                 sizeof(uint64_t), 0, 0) == INVALID;
    return readable ? *(const uint32_t *)address : 0;
}

ARCH_INLINE bool arch_is_signal_return(uintptr_t address)
{
    const uint32_t move_to_x8 = 0xd2800008;
    return arch_instruction_at(address) == (move_to_x8 | SYS_rt_sigreturn << 5) &&
           arch_instruction_at(address + sizeof(uint32_t)) == ARCH_SVC;
}

// glibc disguises it with a guard of its own, which shows in a buffer whose stack pointer is known.
static __attribute__((noinline, unused)) uintptr_t arch_undisguise(const uintptr_t *buffer)
{
    enum { SAVED_STACK_POINTER = 13 };
    jmp_buf own;
    uintptr_t stack_pointer = 0;
    _setjmp(own);
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer));
    return buffer[SAVED_STACK_POINTER] ^ own->__jmpbuf[SAVED_STACK_POINTER] ^ stack_pointer;
}

ARCH_INLINE uintptr_t arch_jump_target(const uintptr_t *buffer)
{
    return arch_undisguise(buffer);
}

// The other registers are saved right above it, and exit() itself has only a frame record.
ARCH_INLINE const uintptr_t *arch_exit_stack(const uintptr_t *slot)
{
    return slot + 1;
}

ARCH_INLINE struct arch_thread arch_describe_thread(const ucontext_t *context)
{
    enum { VECTOR_BYTES = 16, FIRST_SAVED_VECTOR = 8, SAVED_VECTORS = 8 };
    const mcontext_t *machine = &context->uc_mcontext;
    // The kernel puts this record first.
    const struct fpsimd_context *state = (const void *)machine->__reserved;
    struct arch_thread thread = {machine->sp};
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        thread.registers[i] = machine->regs[i];
    // A call that is to be made again has been wound back.
    if (arch_instruction_at(machine->pc) == ARCH_SVC ||
        arch_instruction_at(machine->pc - sizeof(uint32_t)) == ARCH_SVC)
        thread.counter = machine->pc;
    if (state->head.magic == FPSIMD_MAGIC) {
        thread.vectors = (uintptr_t)&state->vregs[thread.counter ? FIRST_SAVED_VECTOR : 0];
        thread.vector_bytes = thread.counter ? SAVED_VECTORS * VECTOR_BYTES : ARCH_MAX_VECTOR_BYTES;
    }
    return thread;
}

// Its first table of thread-specific data lies within it, just before the pointer to that table.
ARCH_INLINE bool arch_is_pthread(const uint64_t *words, uint64_t address)
{
    enum { TABLE = 0x110, POINTER = ARCH_PTHREAD_KNOWN_BYTES / sizeof *words - 1 };
    return words[POINTER] == address + TABLE;
}
