// Walks the calling thread's stack by the rules in frames.h.
#pragma once

#include "ledger/ledger.h"
#include "preload/core/base.h"

struct stack_bounds;
struct thread;

// A slot is a stack word that a walk relied on: its value in the low bits, and above them its
// distance from the hook's frame, in words.
enum { SLOT_VALUE_BITS = ARCH_ADDRESS_BITS, TRACE_MAX_SLOTS = 2 * LEDGER_MAX_DEPTH + 24 };

struct trace {
    uint32_t depth;
    uint32_t flags; // ledger_site_flags.
    // The same values in the same slots mean the same stack. Each slot's place follows from the
    // values before it. Zero if the stack cannot be recognised that way.
    uint32_t slot_count;
    uint32_t frames[LEDGER_MAX_DEPTH];
    uint64_t slots[TRACE_MAX_SLOTS];
};

// Fills thread->trace, starting at the caller of the hook whose frame is given.
void walk_stack(struct thread *thread, const uintptr_t *frame);

enum jump_reach {
    JUMP_UNKNOWN, // The target is not a caller, or the stack cannot be followed that far.
    JUMP_PASSES_NO_HOOK,
    JUMP_PASSES_HOOK,
    JUMP_PASSES_INTERRUPTION, // It passes every hook that a signal handler has interrupted.
};

// What a jump from the hook at `frame` to the stack pointer `target` leaves behind. Takes no lock
// and changes nothing, so it may interrupt the agent.
enum jump_reach walk_jump(const struct stack_bounds *bounds, const uintptr_t *frame,
                          uintptr_t target);
