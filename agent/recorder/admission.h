// Turning a hello into a monitored process.
#pragma once

#include "recorder/requests.h"

// Returns a sentence if it was refused.
const char *admit(struct recorder *recorder, struct request *request);

// Gives a row, and a warning that says why, to a command that ran without an agent.
void admit_unmonitored(struct recorder *recorder, pid_t pid, const char *path, int status);
