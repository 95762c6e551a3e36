#pragma once

#include "model/process.h"

// The labels that tell a process's series from all others: its host, program and pid, and its own.
// `taken` is a set of the strings given out so far, which the result joins and belongs to.
const char *identity_labels(const struct process *process, GHashTable *taken);
