// A standing recorder takes up the processes that the last one at its address left running. They
// play no part in it: the ledger is opened through /proc, and says all the rest.
#pragma once

#include "recorder/control/intake.h"
#include "recorder/recorder.h"

// Leaves in a new process's ledger what a successor will need.
void succession_provide(struct process *process, const struct arrival *arrival);

// Calls `admit` for each of them, parents first as far as their pids tell.
void succession_take_up(struct recorder *recorder,
                        void (*admit)(struct recorder *recorder, struct arrival *arrival));
