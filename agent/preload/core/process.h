// The agent's life in one process: its start, forks and the end.
#pragma once

#include "ledger/control.h"
#include "preload/core/base.h"

struct process {
    pid_t pid;
    uint64_t image;
    enum heap_mode heap_mode;
    bool confined;        // A seccomp filter would punish it for talking to the recorder.
    bool changed_network; // It may have left the recorder's network namespace.
};
INTERNAL struct process process;

// Registers the process on the first call, which may come before the C library's own start-up,
// and again in a forked child. Returns whether it is monitored.
bool process_ensure_started(void);
bool process_is_monitored(void);

// An agent that was loaded by dlopen does nothing until process_start_late has succeeded.
bool process_is_dormant(void);

// Registers, and only then calls `install_hooks`, which count nothing until it has returned:
// a block that one object allocated could otherwise be freed, unseen, by the next.
bool process_start_late(void (*install_hooks)(void));

// Does the part of starting that takes libc's locks. Call it from constructors only, and from each.
void process_finish_starting(void);

// Stops counting for good, and says so in the ledger.
void process_give_up(void);

// True in a vfork child, which shares the agent's memory but not its descriptors or its fate.
bool process_is_borrowed(void);

// Keeps the recorder waiting a while for a child, in case this process ends first.
void process_expect_child(void);

// The atfork handlers.
void process_before_fork(void);
void process_after_fork_in_parent(void);
void process_after_fork_in_child(void);
