// How a pool of --follow has answered lately, in one word. Threads change it without a lock: a
// change that is lost is made up for by the next call.
#pragma once

#include <stdint.h>

enum { DEMAND_POOLS = 32 };

union demand {
    uint32_t word;
    struct {
        uint16_t grants;    // It wraps around.
        uint8_t refusals;   // Since the last grant, up to the most that fits.
        uint8_t is_waiting; // A call has begun, and none has ended since.
    };
};

// The scope of a followed lease has its pool's place among the demands in these top bits.
enum { DEMAND_SCOPE_SHIFT = 56 };
