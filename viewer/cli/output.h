// Tenure's own messages, and the fate of standard output.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Sets `error` to a sentence that names the thing and the remedy. Returns EXIT_TROUBLE.
int cli_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Writes "tenure: " and one line to stderr, with control characters made harmless.
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

// False if anything written to stdout so far was lost. Only commands that keep running need call
// it: main does at the end.
bool cli_flush(GError **error);
