// Counts the blocks of a jemalloc that cannot be patched. Since 5.2 it can report each call itself,
// inlined or not, at the price of leaving its fast paths.
#pragma once

#include <stdbool.h>

// Starts that jemalloc, so the environment must be ready. False if it is too old.
bool jemalloc_reports_start(void *mallctl);
