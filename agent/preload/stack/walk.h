// Walks the calling thread's stack by the rules in frames.h.
#pragma once

#include "ledger/ledger.h"
#include "preload/core/base.h"

struct thread;

// A slot is a stack word that a walk relied on: its value in the low bits, and above them its
// distance from the hook's frame, in words.
enum { SLOT_VALUE_BITS = 47, TRACE_MAX_SLOTS = 2 * LEDGER_MAX_DEPTH + 24 };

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
