// HotSpot's own attach mechanism, which jcmd uses too. It loads an agent without stopping the JVM.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

bool hotspot_is_in(pid_t pid);

// A connection for one request, or -1 if the process is no JVM or will not listen.
int hotspot_connect(pid_t pid);

// The agent is given this command's TENURE_* variables.
bool hotspot_load_agent(int connection, const char *library, GError **error);
