// Finds where the threads wait whose requests have had no reply.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// The calling thread has made the request that has this slot.
void waiters_add(JNIEnv *env, jlong tag);

// For the watcher.
void waiters_look(JNIEnv *env);
