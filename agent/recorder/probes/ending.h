// Whether a process has ended, and how.
#pragma once

#include "recorder/process/process.h"

// Its state is PROCESS_RUNNING unless the image is gone.
struct outcome ending_find(struct process *process);

// Whether the image is running and has not begun to exit or exec. If so, whatever was read about it
// from /proc before this call was true of it, and not an effect of its being torn down.
bool ending_is_far(const struct process *process);

struct outcome outcome_of_status(int wait_status);
struct outcome outcome_execed(void);
