// Which processes have their descriptors at hand. Those that were used longest ago go on the
// shelf, so the recorder's limit on descriptors is no limit on processes.
#pragma once

#include <glib.h>

struct process;

struct holdings {
    GList link;              // Among those at hand, if it has data.
    struct shelved *shelved; // From the first time that they were put away.
};

// Call it before using a process's descriptors, which otherwise may read -1. They stay valid until
// it has been called for a few other processes.
void holdings_fetch(struct process *process);

// Closes them all.
void holdings_release(struct process *process);

// Calls `notify` once the process has ended, unless it has been released by then.
void holdings_watch_end(struct process *process, void (*notify)(struct process *process));
