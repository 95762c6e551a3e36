// All that tenure knows of the processor. A new one is a folder with the files of x86_64/: facts.h
// defines the names that are listed here, code.h the functions, and versions.map the versions of
// libc that facts.h names. stop.h serves stops.h, and debugger.py the script of `tenure attach`.
// patching.h lists two more, and tests/hosts/processor.h has the test programs' machine code.
// Words are 64 bits and little-endian everywhere.
//
// Addresses
//   ARCH_ADDRESS_BITS     Linux gives out no wider address, unless a program asks for one.
//   ARCH_MIN_PAGE_BYTES, ARCH_MAX_PAGE_BYTES   The bounds of arch_page_bytes().
//   ARCH_TLS_IS_ABOVE     Whether thread-local variables lie above a pthread_t (TLS variant 1).
// Frames
//   ARCH_FRAME            ARCH_FRAME_WORDS words in the calling function's frame: its caller's
//                         frame pointer, its return address without a signature, and whatever
//                         arch_callers_stack needs.
//   ARCH_HAS_LINK_REGISTER   For #if: whether a call leaves its return address in a register.
//   ARCH_DWARF_FP, ARCH_DWARF_SP   The numbers of the frame pointer and of the stack pointer.
//   ARCH_SIGNAL_FP, ARCH_SIGNAL_SP, ARCH_SIGNAL_PC, ARCH_SIGNAL_LINK   Where an interrupted
//                         thread's registers are, in bytes above the stack pointer with which its
//                         handler returns.
//   ARCH_HOTSPOT_BYTECODE_SLOT, ARCH_HOTSPOT_CALL_SLOT   In words from the frame pointer: an
//                         interpreted frame's place in its bytecode, and an entry frame's
//                         JavaCallWrapper.
// Registers
//   ARCH_REGISTERS, ARCH_SAVED_REGISTERS   How many general ones there are, and a callee keeps.
//   ARCH_SAVED_BELOW_RETURN   How many of those lie just below the saved return address.
//   ARCH_MAX_VECTOR_BYTES The most that arch_describe_thread reports.
// The loader and the kernel
//   ARCH_RELOCATION_CALL, _DATA, _WORD   Those that store a symbol's address.
//   ARCH_RELOCATION_TLS   The one that stores an offset from the thread pointer.
//   ARCH_LOADER           The name of its file.
//   ARCH_SPAWN_VERSION    That of posix_spawn. ARCH_OLD_SPAWN_VERSION only if there is an older.
//   ARCH_AUDIT            What a seccomp filter is told.
//   ARCH_SYS_POLL         The system call that arch_poll makes.
//   ARCH_SYS_EPOLL_WAIT   The one that libc's epoll_wait makes.
// Another process, as a scan sees it
//   ARCH_RED_ZONE_BYTES   How far below its stack pointer a function may keep data.
//   ARCH_PTHREAD_TID_OFFSET   Where glibc's struct pthread has the thread's id.
//   ARCH_PTHREAD_ALIGNMENT, ARCH_PTHREAD_KNOWN_BYTES   Its alignment, and how much of it is read.
//   ARCH_RESTART_YIELDS   See stops.h.
//   ARCH_VECTOR_NOTE, ARCH_VECTOR_NOTE_BYTES   ptrace's set of vector registers, and its size.
// Assembly, each the body of a function that ARCH_FUNCTION defines
//   ARCH_DIVERT(enter)    Calls `void *enter(long argument[6])`, which may change the arguments,
//                         and jumps to the result with the stack as it was.
//   ARCH_CALL_SAVING(to)  Calls `to` with its own two arguments and a third: the address of
//                         ARCH_SAVED_REGISTERS words, which its caller's frames directly follow.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)
#include "arch/x86_64/facts.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "arch/aarch64/facts.h"
#else
#error "tenure has no folder in agent/arch/ for this processor"
#endif

#define ARCH_INLINE static inline __attribute__((always_inline))

// For __asm__ at file scope. The function is hidden from other objects.
#define ARCH_FUNCTION(name, body)                                                             \
    ".pushsection .text; .balign 4; .globl " name "; .hidden " name "; .type " name           \
    ", %function; " name ": .cfi_startproc;" body "; .cfi_endproc; .size " name ", . - " name \
    "; .popsection;"

// Calls nothing that needs the C library to have started.
ARCH_INLINE size_t arch_page_bytes(void);

// These return minus an error number on failure, and leave errno alone.
ARCH_INLINE long arch_syscall(long number, long a, long b, long c, long d, long e, long f);
ARCH_INLINE long arch_poll(struct pollfd *wanted, size_t count, int timeout_ms);

// Whether it is the number of plain fork, which not every processor has.
ARCH_INLINE bool arch_is_fork(long number);

// One round of spinning for a lock.
ARCH_INLINE void arch_pause(void);

// The position of the first `key` among 32 bytes, or 32.
ARCH_INLINE unsigned arch_find_key(const uint8_t keys[32], uint8_t key);

ARCH_INLINE void *arch_resolve_ifunc(void *resolver);

// The stack pointer of the caller of the function whose ARCH_FRAME is given.
ARCH_INLINE const uintptr_t *arch_callers_stack(const uintptr_t *frame);

// Whether a signal handler returns to this address, in code that has no unwind information.
ARCH_INLINE bool arch_is_signal_return(uintptr_t address);

// Removes pointer authentication's signature from a saved return address.
ARCH_INLINE uintptr_t arch_unsigned_address(uintptr_t saved);

// The stack pointer in a jmp_buf that the calling thread filled.
ARCH_INLINE uintptr_t arch_jump_target(const uintptr_t *buffer);

// `slot` holds a return address into libc's exit(). All that the program has is in the
// ARCH_SAVED_BELOW_RETURN words below that, and in the stack from the result on.
ARCH_INLINE const uintptr_t *arch_exit_stack(const uintptr_t *slot);

struct arch_thread {
    uint64_t stack_pointer;
    uint64_t counter; // Zero unless it was in a system call.
    uint64_t registers[ARCH_REGISTERS];
    // Where its vector registers are, if they can hold anything.
    uint64_t vectors;
    uint64_t vector_bytes;
};

// The thread that a signal interrupted.
ARCH_INLINE struct arch_thread arch_describe_thread(const ucontext_t *context);

// Whether these words, copied from `address` in another process, begin glibc's struct pthread.
ARCH_INLINE bool arch_is_pthread(const uint64_t *words, uint64_t address);

#if defined(__x86_64__)
#include "arch/x86_64/code.h"
#else
#include "arch/aarch64/code.h"
#endif
