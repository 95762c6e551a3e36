// Turns the calls of the functions that --follow names into leases.
#pragma once

#include "ledger/plan.h"

// Where a probe is to lead, or zero if none can run here.
uint64_t probes_entry(void);

// Takes the functions' names from a plan that has probes. False if there is no memory.
bool probes_prepare(const struct plan *plan);
