// Leaving a program that runs on, when the ledger's watch says so: see ledger/watch.h.
//
// The agent has no thread, so the program's hooked calls do it, in steps that never wait for
// another thread. The first stops the counting. Once no thread is in the gate, the agent's memory
// is unmapped. Then the hooks are taken out, after which no more calls come.
#pragma once

#include "preload/base/base.h"

// Takes any step that is due. The calling thread must be outside the gate.
void detach_consider(void);

// Sees through a detach that has begun. False if some thread keeps the agent's memory in use.
bool detach_finish(void);

// Once counting has begun, with hooks in place.
void detach_arm(void);

// In a forked child that is not monitored, with its parent's ledger or NULL.
struct ledger_header;
void detach_inherit(const struct ledger_header *parent);
