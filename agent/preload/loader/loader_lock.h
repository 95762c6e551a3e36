// The lock that dlopen and dlclose hold throughout. A hook may run with any of the program's locks
// held, so it must not wait for this one, and every public way to take it does.
#pragma once

#include "preload/base/base.h"

// Call it from a callback of dl_iterate_phdr.
void loader_lock_find(void);

// False if it was not found, or if any thread has it, even the caller.
bool loader_lock_try(void);
void loader_lock_drop(void);
