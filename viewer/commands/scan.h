// Asking a process's recorder for a reachability scan.
#pragma once

#include "model/process.h"

// Never waits. Returns a connection for the caller to close, or -1 and an error. It becomes
// readable once the scan is in the recording or has been refused: client_read_reply says which.
int scan_request(const struct process *process, bool pause, GError **error);
