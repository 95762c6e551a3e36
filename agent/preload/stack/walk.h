// Walks the calling thread's stack by the rules in frames.h.
#pragma once

#include "ledger/ledger.h"
#include "preload/base/base.h"

struct stack_bounds;
struct thread;

// Fills thread->trace, starting at the caller of the hook whose frame is given.
void walk_stack(struct thread *thread, const uintptr_t *frame);

struct walk_place {
    uintptr_t return_address;
    uintptr_t stack; // The frame's own variables lie above it, and its callees' below.
};

// The same, and says where each frame of the trace is.
void walk_stack_with_places(struct thread *thread, const uintptr_t *frame,
                            struct walk_place places[LEDGER_MAX_DEPTH]);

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
