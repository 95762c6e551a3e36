// Works out, once per return address, how to get from that frame to its caller's.
#pragma once

#include "preload/base/base.h"

// Where the caller's stack pointer is. Its return address lies rule_gap words lower than the
// word below that.
enum step {
    STEP_UNKNOWN, // There is no unwind information, or it needs other registers.
    STEP_OUTERMOST,
    STEP_FROM_SP,   // At the stack pointer plus `offset`.
    STEP_FROM_BP,   // At the frame pointer plus `offset`.
    STEP_REALIGNED, // Stored at the frame pointer plus `offset`; the caller's is stored at it.
    STEP_LEAF,      // As STEP_FROM_SP, but the return address is still in the link register.
    STEP_SIGNAL,    // The interrupted code's registers lie above the stack pointer.
};

enum { RULE_BP_UNCHANGED = 0, RULE_BP_LOST = 1 };

struct frame_rule {
    int64_t offset : 28; // In words.
    uint64_t step : 3;
    uint64_t bp_depth : 13; // The caller's frame pointer is saved this many words below the gap.
    uint64_t frame : 20;    // The frame's id, or zero for the agent's own, which stacks leave out.
#if ARCH_HAS_LINK_REGISTER
    int64_t gap;
#endif
};

// How many words of a frame lie above its return address.
#if ARCH_HAS_LINK_REGISTER
#define rule_gap(rule) ((rule).gap)
#else
#define rule_gap(rule) 0
#endif

// `eh_frame_header` belongs to the object that holds the address. Leaves `frame` zero.
struct frame_rule unwinder_learn(uintptr_t return_address, const void *eh_frame_header);
