// Letting go of processes that run on.
#pragma once

#include "recorder/recorder.h"

// Starts to watch a process that has its ledger. False if its agent is leaving already.
bool detaching_watch(struct process *process);

// Sets its deadline, once its parent is known.
void detaching_plan(struct process *process);

// Marks the process and its descendants for the next round. False if it is not running here.
bool detaching_request(struct recorder *recorder, pid_t pid);

// Lets go of those that are due, and of those whose agents have left.
void detaching_review(struct recorder *recorder);
