// Turning a hello into a monitored process.
#pragma once

#include "recorder/requests.h"

// Admits all that have sent one so far.
// For g_free: the command line as it may be recorded. `folder`, the process's, may be NULL.
char *admission_command(const struct process *process, char **arguments, const char *folder);

// Adds a process that has a ledger and its descriptors to those that are observed.
void admission_enrol(struct process *process);

void admit_arrivals(struct recorder *recorder);

// Admits what an earlier standing recorder left running.
void admit_survivors(struct recorder *recorder);

// Gives a row, and a warning that says why, to a command that ran without an agent.
void admit_unmonitored(struct recorder *recorder, pid_t pid, const char *path, int status);
