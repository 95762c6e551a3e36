// The recorder's end of ledger/watch.h. Only the main thread may call these.
#pragma once

#include "ledger/watch.h"

struct watch;

// `outage_ms` is how long the agent is to wait for a successor. NULL if there is no room to map it.
struct watch *watch_begin(int ledger, uint32_t outage_ms);
void watch_end(struct watch *watch);

// Both accept NULL. The agent may have left by itself, or been told to by `tenure detach`.
void watch_order_leave(struct watch *watch);
bool watch_has_left(const struct watch *watch);
