// Stops the other threads of an exiting process for good, as the exit itself was about to.
#pragma once

#include "preload/base/base.h"

// Whether the process may have a thread besides the caller. The first is quick, and says so also
// if they have all ended.
bool parking_may_be_needed(void);
bool parking_is_needed(void);

// False if some thread has no room on its stack for a signal.
bool parking_is_safe(void);

// The caller must have blocked all signals, and must then end the process without taking any lock.
// False if some thread runs on. Of two callers, the second is parked.
bool parking_stop_others(void);
