// A process's life in the recorder, through all the parts that keep state for it.
#pragma once

#include "recorder/process/process.h"

struct process *lifecycle_begin(struct run *run, pid_t pid, int64_t started_us);

// Takes the descriptor. False if it is not a ledger.
bool lifecycle_attach_ledger(struct process *process, int ledger);

// Takes an observation, which is final unless the process is still running.
void lifecycle_observe(struct process *process);

// Looks at a process that is held at its exit. The final observation completes the same tick, so
// that nothing ages by it.
void lifecycle_observe_parting(struct process *process);

// Takes its final observation.
void lifecycle_end(struct process *process, struct outcome outcome);

// Takes a last observation, which is an ordinary one, and tells its agent to leave.
void lifecycle_detach(struct process *process);

// Ends it if its image is gone, and says whether it has ended.
bool lifecycle_check_end(struct process *process);

// Frees all but its identity. It must come before the last process_unref.
void lifecycle_retire(struct process *process);
