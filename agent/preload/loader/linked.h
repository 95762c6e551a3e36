// Where the libraries lie that are linked into the program. It is set once, before any thread
// starts.
#pragma once

#include "ledger/plan.h"
#include "preload/base/base.h"

// Keeps what the plan says of them. False if there is no memory.
bool linked_remember(const struct plan *plan);

// The library with this signature, or NULL.
const struct plan_library *linked_find_part(const char *signature);

enum linked_counting { LINKED_UNSEEN, LINKED_PATCHED, LINKED_REPORTED };

// If `part` is an allocator, notes how its blocks are counted.
void linked_count_allocator(const struct plan_library *part, enum linked_counting how);

// For a return address. Here and above, `part` may be NULL.
bool linked_part_contains(const struct plan_library *part, uintptr_t address);

// Whether it lies in an allocator whose blocks are counted, and if `patched`, through patches.
bool linked_allocator_contains(uintptr_t address, bool patched);

void *linked_find_helper(const char *name);
