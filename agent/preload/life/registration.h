// The agent's dealings with the recorder. It keeps no descriptor between them.
// The calling thread must be muted.
#pragma once

#include "preload/base/base.h"

// Reads the settings and finds the recorder, or starts one. False if there is to be no monitoring.
bool registration_configure(void);

// Passes a recorder that this process started, or its failure to start or find one, on to the
// programs that it will run.
void registration_export_address(void);

// The assignment of CONTROL_VARIABLE that the programs that it runs should have. A seccomp
// filter outlasts exec, so those of a confined process are not monitored. Any thread may ask.
char *registration_address(void);

// Creates the ledger and hands it over.
bool registration_send(uint64_t forked_from);

// A connection on which REQUEST_PLAN has been sent, or else -1 and `*obstacle`.
int registration_request_plan(const char **obstacle);

// Tells the user that the recorder has gone, if this process started it.
void registration_tell_of_loss(void);

// At exit. With `holds`, waits while the recorder takes its last observation.
void registration_take_leave(bool holds);
