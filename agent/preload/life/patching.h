// Follows functions that no symbol leads to, by patching them: libraries that are linked into the
// program, and the pairs that --follow names. The planner decides how: see ledger/plan.h.
#pragma once

#include "preload/loader/image.h"

struct thread;

// For each new object, before its constructors run. The loader's lock is held.
void patching_visit(const struct image *image);

// After those visits.
void patching_settle(void);

// Tells a new ledger what a parent had found.
void patching_publish(struct thread *thread);

// For a detach, and for an attach after it. The loader's lock is held.
void patching_suspend(void);
void patching_resume(void);
