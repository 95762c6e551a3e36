// Tells one Java stack from another by its return addresses, which takes a small part of the time
// that JVMTI needs to name its frames.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// `thread_from_env` leads from a JNIEnv to HotSpot's record of its thread.
void fingerprint_start(ptrdiff_t thread_from_env);

// These are of the calling thread, and zero if it has a frame that cannot be stepped over.
// Two stacks with the same fingerprint have the same first LEDGER_MAX_DEPTH frames. One stack has
// many, since a collection changes them all.
uint64_t fingerprint_of_stack(JNIEnv *env);

// Only of the innermost few frames, and lasting. In time, other code may come to have the same.
uint64_t fingerprint_of_top(JNIEnv *env);
