// Which process is scanned next though nobody asked, and when. These scans run one at a time, and
// share a hundredth of a core.
#pragma once

#include "recorder/process/process.h"

bool schedule_is_due(const struct process *process);

// The process to scan now, or NULL. `allowance_ns` is the CPU time that its scan may use.
struct process *schedule_pick(const struct run *run, int64_t *allowance_ns);

// Counts CPU time that such a scan has used.
void schedule_charge(int64_t cost_ns);

// Sets when the process is next due, after a scan of any kind or a failure to make one.
void schedule_next(struct process *process, bool succeeded);
