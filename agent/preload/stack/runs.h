// Shortens a stack by naming the parts that earlier stacks have: see ledger_run. A tree of callers
// would share less, as stacks that are cut short have no root in common. No function takes a lock.
#pragma once

#include "ledger/records.h"
#include "preload/base/base.h"

// Returns how many words it wrote. A stack that is mostly new stays whole, to serve later ones.
uint32_t runs_pack(const uint32_t *frames, uint32_t depth, uint32_t words[LEDGER_MAX_DEPTH]);

// Lets later stacks share the frames of a site that has no runs, and that journal_site knows.
void runs_offer(const struct ledger_site *record);

// Returns the depth.
uint32_t runs_unpack(const struct ledger_site *record, uint32_t frames[LEDGER_MAX_DEPTH]);
