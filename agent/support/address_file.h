// The file through which services find a standing recorder: "TENURE_RECORDER=NAME:UID:TOKEN", as
// systemd's EnvironmentFile and a shell both read it. Whoever can read it may be recorded.
#pragma once

#include "ledger/control.h"
#include "support/error.h"

// The error is G_FILE_ERROR_NOENT if there is no such file.
bool address_file_read(const char *path, struct control_address *address, GError **error);

// A new file is private. One that exists keeps its owner and mode, and so who may use it.
bool address_file_write(const char *path, const struct control_address *address, GError **error);
