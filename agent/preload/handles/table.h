// Finds labelled handles by name. For use between thread_enter and thread_leave.
#pragma once

#include "preload/handles/rows.h"

// Takes the place of any handle of the same name, which was then released unseen.
void table_insert(struct handle *handle);

// Takes the handle out of the table and leaves its row as it is. NULL if it is not there.
struct handle *table_detach(struct handle_name name);

// Releases the handle. Returns whether it was there.
bool table_remove(struct handle_name name);

// For use after the real release, when the name may have passed to another handle.
void table_remove_same(struct handle_identity identity);

void table_release_detached(struct handle *handle);

// Removes the handles of a family and scope whose keys lie in a range. Visits every handle, and
// is only for families that have no groups.
void table_remove_range(struct handle_name first, uint64_t last_key);

// The caller has the handle, unless it is NULL, to itself until table_unlock, and meanwhile
// calls nothing else here.
struct handle *table_lock(struct handle_name name);
void table_unlock(struct handle *handle);
