// Stands in for the command towards whoever holds the launcher's pid: passes signals on, and stops
// and continues with it. Every signal must be blocked.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct relay {
    pid_t command;
    pid_t witness; // See witness_protocol.h.
    int socket;
};

bool relay_start(struct relay *relay, pid_t command, GError **error);

// Returns the command's wait status. Reaps any other child meanwhile, as PID 1 must.
int relay_until_end(struct relay *relay);

void relay_stop(struct relay *relay);
