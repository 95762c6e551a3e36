// Turning a hello into a monitored process.
#pragma once

#include "recorder/requests.h"

// Admits all that have sent one so far.
void admit_arrivals(struct recorder *recorder);

// Admits what an earlier standing recorder left running.
void admit_survivors(struct recorder *recorder);

// Gives a row, and a warning that says why, to a command that ran without an agent.
void admit_unmonitored(struct recorder *recorder, pid_t pid, const char *path, int status);
