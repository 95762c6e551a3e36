// An interpreter that ends closes whatever its script left open, which would hide every leak from
// the final counts. So the rows of those handles stay, as if the process had just exited.
//
// For use between thread_enter and thread_leave.
#pragma once

#include "ledger/kind.h"
#include "preload/handles/rows.h"

// Whether the calling thread is in that clean-up, which comes after the script's own exit handlers.
// Set it only if the process ends with the interpreter.
INTERNAL bool (*clean_up_test)(struct thread *thread);

// The rest needs a test to have been set. Whether a call about such a handle is the clean-up's.
bool clean_up_concerns(enum kind kind);

// Whether the row of a handle that is being released is to stay.
bool clean_up_keeps(struct handle *handle);
