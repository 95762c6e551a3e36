// Says what holds each site's samples, once the graph has been walked.
#pragma once

#include "runtimes/jvm/library/graph.h"

// Publishes a RECORD_HELD for each site that has one holder above all, and returns how many.
uint32_t holders_publish(JNIEnv *env, const struct graph *graph, const struct samples *samples,
                         uint32_t serial);
