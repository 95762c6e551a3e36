// Takes in hellos, in a thread of its own. However busy the rest of the recorder is, their
// descriptors do not stay in transit, where Linux counts them against the program's user.
#pragma once

#include "recorder/control/door.h"

// A hello that has shown the token. Its descriptors are in their places, and it has no connection.
struct arrival {
    struct request request;
    int64_t skew_ns;   // What turns the process's monotonic clock into the recorder's.
    bool is_inherited; // From an earlier recorder: see succession.h.
};

// `notify` is called in the main loop when there is something to take.
struct intake *intake_open(const struct control_address *address, GSourceFunc notify, void *context,
                           GError **error);

// Takes in all that has been sent so far. Returns how many arrivals are waiting.
unsigned intake_collect(struct intake *intake);

// The oldest of those.
void intake_take(struct intake *intake, struct arrival *arrival);

// Whether any had to be turned away since the last call.
bool intake_overflowed(struct intake *intake);
