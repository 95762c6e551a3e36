#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

// The few lines that end `tenure run`, each starting with "tenure: ". They cover the last process
// that had `pid` and all its descendants, and end with the command to type next.
bool report_summary(FILE *out, const char *recording, int pid, GError **error);
