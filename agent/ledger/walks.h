// A walk is a runtime's search of its own heap for what holds its sampled objects. It pauses the
// program. The recorder asks for one or permits it here, and the results come back as events: a
// RECORD_HELD for each site, and one RECORD_WALKED.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum walk_cause {
    WALK_ASKED,
    WALK_ASKED_TO_FINISH, // However long it takes.
    WALK_NEARLY_FULL,
    WALK_EXHAUSTED,
    WALK_EXIT,
    WALK_GROWN, // A brief one, which the recorder asks for of its own accord.
    WALK_CAUSE_COUNT
};

enum walk_outcome {
    WALK_WHOLE,
    WALK_CUT_SHORT, // For lack of time or memory.
    WALK_NO_MEMORY, // Neither of these was begun.
    WALK_TOO_SLOW,
    WALK_OUTCOME_COUNT
};

struct ledger_walks {
    _Atomic uint32_t bell; // A futex. Anyone raises it to wake the runtime's thread.

    // Written by the recorder.
    _Atomic uint32_t permitted; // A bit for each cause that needs no asking.
    _Atomic uint32_t asked_cause;
    _Atomic uint32_t asked;       // Raised for each request.
    _Atomic uint64_t spare_bytes; // The memory that a walk may use.

    // Written by the agent.
    _Atomic uint32_t is_possible;
    _Atomic uint32_t answered; // The last `asked` whose events are all published.
};

// What the runtime said when it had no memory for the program.
struct ledger_exhaustion {
    _Atomic uint32_t count; // Raised after `kind` is written.
    char kind[59];          // Of the first grave one, or else of the first.
    uint8_t is_grave;
};
