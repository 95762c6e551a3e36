// Exits that get no scan, or no exact one, and what the report says of them.
#pragma once

#include "recorder/process/process.h"

// Counts a new process. Returns whether it needs no scan if its run is brief.
bool unscanned_count_run(const struct process *process);

// Whether its user would expect a scan at its exit.
bool unscanned_matters(const struct process *process);

void unscanned_warn(struct process *process, const char *reason);
void unscanned_warn_of_doubt(struct process *process);

// For a process that has ended: warns if it had no scan, and no warning says why.
void unscanned_explain(struct process *process);
