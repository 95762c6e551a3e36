// How the agent learns what to patch in an object, without reading its symbols or its code.
//
// The agent sends REQUEST_PLAN, and the recorder hands the connection to a new tenure-planner,
// which sends one byte. The agent then sends a plan_query with the object's descriptor, and gets a
// plan. Addresses are those of the running process.
#pragma once

#include "arch/patching.h"

// `tenure-planner --check PROGRAM` fails, and says why, unless TENURE_FOLLOW can be done in it.
#define PLANNER_CHECK "--check"
#define PLANNER_NAME "tenure-planner"
#define FOLLOW_VARIABLE "TENURE_FOLLOW"

enum {
    PLAN_MAX_HOOKS = 512,
    PLAN_MAX_PATCHES = 384,
    PLAN_MAX_LIBRARIES = 16,
    PLAN_MAX_RANGES = 2048,
    PLAN_MAX_HELPERS = 32,
    PLAN_MAX_PAIRS = 32,
    PLAN_NAME_BYTES = 64,
    PLAN_FOLLOW_BYTES = 3072,
    PLAN_WARNING_BYTES = 4096,
    PLAN_STUB_BYTES = 128 << 10, // Far more than they fill, as some need a particular place.
};

struct plan_hook {
    uint64_t replacement;
    char library[24]; // The function that marks it: see struct library.
    char name[48];
};

struct plan_query {
    uint64_t bias;
    uint64_t stubs; // PLAN_STUB_BYTES are free there.
    uint64_t probe; // ARCH_PROBE, or zero if it cannot run.
    uint8_t checks_returns;
    uint8_t counts_heap;
    uint8_t is_program;
    char name[256]; // The object's, without its folder.
    char follow[PLAN_FOLLOW_BYTES];
    uint32_t hook_count; // Zero for any object but the program.
    struct plan_hook hooks[PLAN_MAX_HOOKS];
};

// The `detail` of a probe. Arguments count from 1, and zero is none.
struct plan_probe {
    uint8_t pair;   // One that has this function.
    uint8_t family; // The same for all pairs that share a function.
    uint8_t acquires;
    uint8_t handle; // An acquirer stores the handle through this, or else returns it.
    uint8_t size;
    uint8_t pool;
    uint8_t unused[2];
};
_Static_assert(sizeof(struct plan_probe) == sizeof(uint64_t), "it is one word");

enum { PLAN_NO_HOOK = UINT16_MAX };

struct plan_patch {
    struct arch_patch made;
    uint8_t before[ARCH_MAX_PATCH_BYTES];
    uint16_t hook; // Its place in the query, or PLAN_NO_HOOK for a probe.
};

struct plan_range {
    uint64_t start;
    uint64_t end;
};

// What the recorder is told of the program. A flag of the second kind means that the agent has
// warned of it already.
enum plan_outcome {
    PLAN_ALLOCATOR_COUNTED = 1 << 0,
    PLAN_SQLITE_COUNTED = 1 << 1,
    PLAN_COUNTED = PLAN_ALLOCATOR_COUNTED | PLAN_SQLITE_COUNTED,
    PLAN_REFUSED_SHIFT = 2,
    PLAN_ALLOCATOR_REFUSED = PLAN_ALLOCATOR_COUNTED << PLAN_REFUSED_SHIFT,
    PLAN_SQLITE_REFUSED = PLAN_SQLITE_COUNTED << PLAN_REFUSED_SHIFT,
    PLAN_SETTLED = 1 << 4, // The other flags are final.
};

struct plan_library {
    char signature[24];
    uint16_t is_allocator;
    uint16_t is_patched;
    uint32_t first_range; // Its code, in order of address.
    uint32_t range_count;
};

// A function that hooks call.
struct plan_helper {
    uint64_t address;
    char name[32];
};

struct plan {
    uint32_t outcome;
    uint32_t followed; // A bit for each pair that was found, even if it could not be patched.
    uint64_t mallctl;  // Of a jemalloc, which can report its calls if it is not patched.
    uint32_t patch_count;
    uint32_t library_count;
    uint32_t range_count;
    uint32_t helper_count;
    char subjects[512];                // What the patches are for, as in "jemalloc, SQLite".
    char warnings[PLAN_WARNING_BYTES]; // A line each.
    char unless_reported[768];         // A warning, if `mallctl` has to serve and does not.
    char acquirers[PLAN_MAX_PAIRS][PLAN_NAME_BYTES];
    struct plan_library libraries[PLAN_MAX_LIBRARIES];
    struct plan_helper helpers[PLAN_MAX_HELPERS];
    struct plan_range ranges[PLAN_MAX_RANGES];
    struct plan_patch patches[PLAN_MAX_PATCHES];
};

// No more is sent, since the kernel needs contiguous memory for a long message.
static inline size_t plan_bytes(const struct plan *plan)
{
    return offsetof(struct plan, patches) + plan->patch_count * sizeof *plan->patches;
}
