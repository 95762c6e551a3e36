#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Whether a signal or a debugger has stopped the process.
bool pid_is_stopped(pid_t pid);
