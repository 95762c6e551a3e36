// The events in which a runtime reports on its own heap.
#pragma once

#include "ledger/records.h"

// They are numbered apart from the agent's own.
#define RECORD_HELD ((enum ledger_record_type)64)
#define RECORD_WALKED ((enum ledger_record_type)65)

// The results of a walk: see walks.h. Their `id` is its serial number. The first is followed by the
// path from a root to what holds most of the site, as text.
struct ledger_held {
    struct ledger_record record;
    uint32_t site;
    uint32_t keeper; // A site whose frame is the line that adds to the holder, or zero.
    uint64_t count;  // What the walk reached through the holder.
    uint64_t bytes;
};

struct ledger_walked {
    struct ledger_record record;
    uint64_t pause_us;
    uint32_t sites; // How many RECORD_HELD it has.
    uint8_t cause;
    uint8_t outcome;
};
