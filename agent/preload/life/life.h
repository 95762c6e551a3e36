// The agent's life in one process: its start and its forks. See detach.h for its leaving.
#pragma once

#include "preload/base/process.h"

// Registers the process on the first call, which may come before the C library's own start-up,
// and again in a forked child. Returns whether it is monitored.
bool life_ensure_started(void);

// An agent that was loaded by dlopen does nothing until life_start_late has succeeded.
bool life_is_dormant(void);

// For an attach, also after a detach. Registers, and only then calls `install_hooks`, which count
// nothing until it has returned: a block that one object allocated could otherwise be freed,
// unseen, by the next.
bool life_start_late(void (*install_hooks)(void));

// Does the part of starting that takes libc's locks. Call it from constructors only, and from each.
void life_finish_starting(void);

// The atfork handlers.
void life_before_fork(void);
void life_after_fork_in_parent(void);
void life_after_fork_in_child(void);
