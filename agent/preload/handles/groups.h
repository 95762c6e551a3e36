// Handles that are released together, such as a connection's statements. A group is named by its
// members' family and a key. For use between thread_enter and thread_leave, with no handle locked.
#pragma once

#include "preload/handles/rows.h"

// Before the handle enters the table.
void groups_join(struct handle *member, uint64_t group);

// After it has left the table.
void groups_leave(struct handle *member);

void groups_release(enum family family, uint64_t group);
