// How a JVM's collector is doing. The process's samples must be loaded.
#pragma once

#include "model/runtime.h"

// For g_free: that it threw an OutOfMemoryError, or did little but collect; otherwise NULL.
char *java_distress(const struct process *process);

// Whether it did so within its last minute.
bool java_thrashes(const struct process *process);

extern const struct runtime_metric java_metrics[];
