#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

// Has gdb load `library` into the process, unless it is there, and call `entry`: see the agent's
// life/attach.h. That is given this command's TENURE_* variables.
bool gdb_call(pid_t pid, const char *library, const char *entry, GError **error);
