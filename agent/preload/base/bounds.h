// The part of a thread's own stack that is known to be readable. Coroutines and signal handlers
// run elsewhere. Found by probing, because pthread_getattr_np allocates and locks.
#pragma once

#include "preload/base/base.h"

struct stack_bounds {
    uintptr_t low;
    uintptr_t top;
    uintptr_t floor; // The stack is known not to reach below this.
};

// For the calling thread.
void bounds_start(struct stack_bounds *bounds);

ALWAYS_INLINE bool bounds_contain(const struct stack_bounds *bounds, const void *address)
{
    return (uintptr_t)address - bounds->low < bounds->top - bounds->low;
}

// Takes in `frame` if all the memory from there to the top is readable.
void bounds_extend(struct stack_bounds *bounds, const void *frame);

// Costs a system call.
bool bounds_probe(uintptr_t address);
