// The line that adds to a holder, which is where to mend a leak. Often it allocates too little to
// be sampled, so it is found in the bytecode.
#pragma once

#include "runtimes/jvm/library/graph.h"

// A site whose one frame is the line that calls put, add or the like on the field at that edge.
// Zero unless the field's class, and those nested with it, have exactly one such line.
uint32_t keeper_find(JNIEnv *env, const struct graph *graph, const struct edge *edge);
