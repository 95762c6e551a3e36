// The symboliser parses files that anyone may have written, and shares the program's memory limit.
// Each step here does what the kernel allows, and no failure stops it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Becomes the OOM killer's first choice, gives up its privileges, and ends when its parent does.
// With `only_reads`, root also becomes nobody, and keeps the one right to read any file.
void confinement_enter(bool only_reads);

// From here on this thread can read files and answer on its socket, and do nothing else.
void confinement_filter_calls(void);

// Reads a question from that socket, its standard input, and any descriptor that comes with it.
bool confinement_receive(void *question, size_t bytes, int *descriptor);

// Allocations fail once they come to this much more than now. INT64_MAX lifts the limit.
void confinement_limit_growth(int64_t bytes);
