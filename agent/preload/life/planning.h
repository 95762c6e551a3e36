// The agent's end of ledger/plan.h.
#pragma once

#include "ledger/plan.h"

// Waits for the plan for `file`. Returns NULL, or why there is none.
const char *planning_ask(const struct plan_query *query, int file, struct plan *plan);
