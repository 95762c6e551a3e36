// When the heap is walked, and for how long: see ledger/walks.h.
#pragma once

#include "runtimes/jvm/library/objects.h"

void walks_start(JNIEnv *env);

// Walks if the recorder has asked, or if it permits `cause` and that has come about. Calls must
// not overlap.
void walks_consider(JNIEnv *env, enum walk_cause cause, const struct survival *survival);
