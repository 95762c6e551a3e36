// Counts the blocks of a jemalloc that cannot be patched. Since 5.2 it can report each call itself,
// inlined or not, at the price of leaving its fast paths.
#pragma once

#include <stdbool.h>

// Starts that jemalloc, so the environment must be ready. False if it is too old.
bool jemalloc_reports_start(void *mallctl);

// The reports end at the next allocation. These do nothing if they never started.
void jemalloc_reports_suspend(void);
bool jemalloc_reports_resume(void);
