// Notes which handle a call works on, for calls that are too frequent for track_begin_use. The
// handle is looked up only when a new stack allocates. Some of that heap may be the library's own,
// such as a cache, so the site names the call and the viewer weighs the claim.
#pragma once

#include "preload/handles/track.h"

struct visit {
    const void *pointer; // As for track_pointer.
    struct call call;
    uintptr_t return_address; // Shows whether the call is still there, after a longjmp or a throw.
};

INTERNAL PER_THREAD struct visit visit_current;

// Returns what visit_end restores.
ALWAYS_INLINE struct visit visit_begin(struct call call, const void *pointer)
{
    struct visit outer = visit_current;
    visit_current = (struct visit){pointer, call, call.frame[1]};
    return outer;
}

ALWAYS_INLINE void visit_end(struct visit outer)
{
    visit_current = outer;
}
