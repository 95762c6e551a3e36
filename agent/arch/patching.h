// What patching a function needs to know of the processor. A folder's .c files define the
// functions below, and are linked into the planner alone. Its probe.h defines these for the agent:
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
#include <string.h>

enum {
    ARCH_PROBE_ARGUMENTS = 6,
    ARCH_PROBE_STACK_WORDS = 64,
    ARCH_MAX_PATCH_BYTES = 32,
    ARCH_MAX_STUB_BYTES = 160,
    ARCH_RELAY_BYTES = 5,
    ARCH_RELAY_REACH = 128,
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

// A jump that is too short to reach a stub may reach a relay: a longer one, in the padding after
// some function. This is where the function has room for one, or zero.
uint64_t arch_find_relay(struct arch_code function);

// Where a function leads once it has been patched.
struct arch_detour {
    uint64_t replacement; // Gets the call.
    bool is_probe;        // The replacement is ARCH_PROBE,
    uint64_t detail;      // and this is for its struct arch_probe.
    unsigned arguments;   // It reads so many, even if the function does not.
    bool checks_returns;
    bool may_be_unloaded; // Then the switch is in the stub, which never is.
    uint64_t relays[2];   // The nearest free places before and after its start, or zeros.
    // The first place at or after `from` where ARCH_MAX_STUB_BYTES are free, or zero.
    uint64_t (*find_room)(const void *context, uint64_t from);
    const void *context;
};

// One instruction that takes the replacement out of a call's way, or puts it back. It is changed
// while threads run it, by one store to the word that it lies in.
struct arch_switch {
    uint64_t address;
    uint64_t mask;
    uint64_t on;
    uint64_t off;
};

// Processors fetch code in aligned blocks of at least 16 bytes.
static inline bool arch_can_switch(uint64_t address, size_t count)
{
    return address % 16 + count <= 16;
}

static inline struct arch_switch arch_make_switch(struct arch_code on, const void *off)
{
    size_t lead = on.address % sizeof(uint64_t);
    lead = lead + on.count > sizeof(uint64_t) ? sizeof(uint64_t) - on.count : lead;
    struct arch_switch made = {on.address - lead};
    memset((char *)&made.mask + lead, UINT8_MAX, on.count);
    memcpy((char *)&made.on + lead, on.bytes, on.count);
    memcpy((char *)&made.off + lead, off, on.count);
    return made;
}

// A uprobe runs an instruction as the file has it, and puts back the file's bytes when it goes. So
// a patch leaves the first instructions in place if it can, and its stub undoes what they did.
struct arch_patch {
    // These must be in memory as in the file, and become `bytes`. The place of a breakpoint at the
    // entry is not among them, unless it is overwritten.
    uint64_t address;
    size_t count;
    uint8_t bytes[ARCH_MAX_PATCH_BYTES];
    uint64_t relay_address; // Or zero.
    uint8_t relay[ARCH_RELAY_BYTES];
    uint64_t stub_address;
    uint8_t stub[ARCH_MAX_STUB_BYTES];
    uint64_t original; // In the stub: calling it does what the function did.
    struct arch_switch bypass;
};

// `function` may include padding, and no branch may lead into it. Returns NULL, or what is wrong
// with the function, such as "is too short".
const char *arch_make_patch(struct arch_code function, const struct arch_detour *detour,
                            struct arch_patch *patch);

#if defined(__x86_64__)
#include "arch/x86_64/probe.h"
#else
#include "arch/aarch64/probe.h"
#endif
