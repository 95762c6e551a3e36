// The launcher's dealings with the recorder that it starts.
#pragma once

#include "ledger/control.h"

#include <glib.h>

struct launched_recorder {
    char variable[CONTROL_MESSAGE_BYTES]; // The value for CONTROL_VARIABLE.
    struct control_address address;
    char *recording; // Its absolute path, for g_free.
};

bool launched_recorder_start(struct launched_recorder *recorder, const char *library,
                             const char *program, pid_t pid, GError **error);

// Returns once the end of `pid` is committed, or as soon as it is clear that it will not be.
bool launched_recorder_finish(const struct launched_recorder *recorder, const char *path, pid_t pid,
                              int wait_status, GError **error);
