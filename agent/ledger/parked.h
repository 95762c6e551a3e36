// What a thread leaves on its stack when it is parked at an exit, for the scan to read from
// outside. ledger_header.parked_threads is the address of the first, or zero.
#pragma once

#include <stdint.h>

enum { PARKED_REGISTERS = 16, PARKED_MAX_VECTOR_BYTES = 2528 };

struct parked_thread {
    uint64_t next;
    int64_t id; // In the process's own pid namespace.
    uint64_t stack_pointer;
    uint64_t counter; // Zero unless it was in a system call.
    uint64_t registers[PARKED_REGISTERS];
    // Where its vector registers are. None outlasts a system call.
    uint64_t vectors;
    uint64_t vector_bytes;
};
