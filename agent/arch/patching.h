// What patching a function needs to know of the processor. A folder has two files for it:
// patching.c defines the functions below, and is linked into the planner alone, and probe.h
// defines these for the agent:
//
//   ARCH_PROBE(before, after)   The body of the function to which a probe leads, for ARCH_FUNCTION.
//       Nothing is known of the probed function's signature, and a compiler that has seen both
//       sides may keep values in any register that it spares. So this keeps them all, vectors too.
//       It calls
//           long before(const uintptr_t *frame, const struct arch_probe *, const uintptr_t
//           argument[])
//       and, if that is negative, jumps to the probe's `original`. Otherwise it calls that with a
//       copy of so many words of its caller's stack, ARCH_PROBE_STACK_WORDS at most, and then
//           void after(the same three, uintptr_t result)
//       `frame` is like ARCH_FRAME. `argument` has
//       ARCH_PROBE_ARGUMENTS words.
//   bool arch_prepare_probes(void)     Comes first. False if this processor cannot run ARCH_PROBE.
//   bool arch_checks_returns(void)     Whether the thread has a shadow stack.
//   ARCH_JUMP_REACH                    How far from a function its stubs may lie.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ARCH_PROBE_ARGUMENTS = 6,
    ARCH_PROBE_STACK_WORDS = 64,
    ARCH_MAX_PATCH_BYTES = 24,
    ARCH_MAX_STUB_BYTES = 128,
};

struct arch_probe {
    uint64_t original;
    uint64_t detail; // For `before` and `after`.
};

// Machine code, or data, and the address that it has.
struct arch_code {
    const uint8_t *bytes;
    size_t count;
    uint64_t address;
};

enum arch_use { ARCH_USE_NONE, ARCH_USE_ADDRESS, ARCH_USE_JUMP, ARCH_USE_CALL };

// Calls `visit` for each address that an instruction names.
typedef void arch_reference_visitor(uint64_t target, enum arch_use use, void *context);
void arch_visit_references(struct arch_code code, arch_reference_visitor *visit, void *context);

// A bit for each address from `start` on.
struct arch_targets {
    const uint8_t *bits;
    uint64_t start;
    uint64_t count;
};

static inline bool arch_is_target(const struct arch_targets *targets, uint64_t address)
{
    uint64_t at = address - targets->start;
    return at < targets->count && targets->bits[at / 8] >> at % 8 & 1;
}

// Far quicker than decoding. False only if no instruction of it branches to one of the targets.
bool arch_may_branch_to(struct arch_code code, const struct arch_targets *targets);

// Where a function leads once it has been patched.
struct arch_detour {
    uint64_t stub;        // Where its stub will be: a multiple of 16.
    uint64_t replacement; // Gets the call.
    bool is_probe;        // The replacement is ARCH_PROBE,
    uint64_t detail;      // and this is for its struct arch_probe.
    bool checks_returns;
};

struct arch_patch {
    uint64_t address; // Of the bytes to overwrite. No branch may lead into them.
    size_t count;
    uint8_t bytes[ARCH_MAX_PATCH_BYTES];
    size_t stub_count;
    uint8_t stub[ARCH_MAX_STUB_BYTES];
    uint64_t original; // In the stub: calling it does what the function did.
};

// `function` goes on to the start of the next, and so includes any padding. Returns NULL, or what
// is wrong with the function, such as "is too short".
const char *arch_make_patch(struct arch_code function, const struct arch_detour *detour,
                            struct arch_patch *patch);

#if defined(__x86_64__)
#include "arch/x86_64/probe.h"
#else
#include "arch/aarch64/probe.h"
#endif
