// What the judge can conclude, and why. It works in three steps, all pure functions:
//
//     evidence.h: facts -> evidence    decide.h: evidence -> verdict    explain.h: -> sentences
#pragma once

#include <stdbool.h>

// In rising order of alarm.
enum verdict {
    VERDICT_BOUNDED,
    VERDICT_UNDECIDED,
    VERDICT_GROWING,
    VERDICT_SUSPECT,
    VERDICT_LEAK,
    VERDICT_COUNT
};

// The rules, in the order that they are tried. Among leaks, that puts proof before inference.
enum reason {
    REASON_RUNTIME_OWN,
    REASON_STATE,
    REASON_KEEPS_LOSING,
    REASON_RAN_OUT,
    REASON_PILE,
    REASON_HOARD,
    REASON_WEIGHT,
    REASON_EVERY_WORKER,
    REASON_LOST,
    REASON_STUCK,
    REASON_CROWDING,
    REASON_UNCOLLECTED,
    REASON_MANY_LOST,
    REASON_STEADY,
    REASON_LOST_ONCE,
    REASON_UNSETTLED,
    REASON_SETTLED,
    REASON_COUNT
};

const char *verdict_name(enum verdict verdict);

// "lost", "handles", "limit" or "weight" for the reasons that make a leak, otherwise NULL.
const char *reason_basis(enum reason reason);

static inline bool reason_is_loss(enum reason reason)
{
    return reason == REASON_KEEPS_LOSING || reason == REASON_LOST || reason == REASON_MANY_LOST ||
           reason == REASON_LOST_ONCE;
}
