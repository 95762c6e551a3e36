// From what a user typed to recordings, and the live recorders behind them.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct target {
    char *path;
    int pid; // Zero for every process in the recording.
};

// Of struct target; see model_open. A pid is looked for in the live recordings, and then in the
// current directory.
GPtrArray *targets_resolve(const char *const *arguments, GError **error);

// Of struct target: the recordings that this user's recorders (for root, anyone's) are writing.
GPtrArray *targets_live(void);
