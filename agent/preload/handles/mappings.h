// The program's mappings, as intervals. Each change takes logarithmic time for each mapping that
// it touches. All of it keeps errno, and comes after the real call has succeeded.
#pragma once

#include "preload/handles/labels.h"

// Read it before a call that unmaps: by its return, another thread may have mapped the same
// addresses again.
uint64_t mappings_clock(void);

// Replaces whatever the range held.
void mappings_add(struct call call, uintptr_t start, size_t bytes, struct label label);

// Cuts whole pages out of the mappings that were added before `clock`.
void mappings_remove(uintptr_t start, size_t bytes, uint64_t clock);

// Copies the label of the mapping at `address`, and returns its bytes from there on, or zero.
size_t mappings_describe(uintptr_t address, struct label_text *label);
