// Processes that cannot have an agent are watched through /proc alone. Each gets an empty ledger,
// so the rest of the recorder finds all its handles as ones that no hook saw.
#pragma once

#include "recorder/recorder.h"

// Starts to watch a process if it is such a one. `listed` is its pid as /proc has it, and `parent`
// may be NULL. Returns whether it is watched now.
bool outside_watch(struct recorder *recorder, pid_t listed, struct process *parent);

// A step of each round: tries the command, and the children that were started unseen.
void outside_review(struct recorder *recorder);

// A daemon that left its parent behind is found only among these.
void outside_watch_stragglers(struct recorder *recorder);
