// Episodes in which a peer keeps a process waiting. They outlast the sockets that showed them.
#pragma once

#include "recorder/process/process.h"

// A row of table `stall`, which describes the fields. Times are by the recorder's clock.
struct stall {
    uint32_t number;
    char *peer;
    const struct site *site;
    uint32_t first_tick;
    uint32_t tick;
    int64_t started_us;
    int64_t seen_us;
    int64_t silent_us;
    int64_t longest_us;
    int64_t requests;
    int64_t sockets;
    int64_t threads;
    int64_t first_waits;
    int64_t waited_us;     // How much of it was spent with waits that were late.
    uint32_t waiting_site; // In the ledger, or zero.
    bool was_prompt;
    bool is_usual;
    bool can_be_prompt; // Its calls are, if only for another peer.
    bool over;
    bool unsaved;
};

void stalls_observe(struct process *process);
