#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

// Looks in /proc, without touching the process, for what would make an attach fail or do harm.
// Whether it is one that the recorder watches from outside, so that nothing is loaded into it.
bool attach_stays_outside(pid_t pid);

bool attach_is_possible(pid_t pid, const char *library, bool despite_seccomp, GError **error);
