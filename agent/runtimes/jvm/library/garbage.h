// Tells the direct buffers and leases that a program holds from those that it has dropped. They
// take so little of the Java heap that they may fill their own limit before any collection.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// Returns whether enough have been made to be worth a search.
bool garbage_note_buffer(uint64_t bytes);

// For the watcher.
void garbage_look(JNIEnv *env);
