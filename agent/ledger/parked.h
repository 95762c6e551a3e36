// What a thread leaves on its stack when it is parked at an exit, for the scan to read from
// outside. ledger_header.parked_threads is the address of the first, or zero.
#pragma once

#include "arch/arch.h"

struct parked_thread {
    uint64_t next;
    int64_t id; // In the process's own pid namespace.
    struct arch_thread machine;
};
