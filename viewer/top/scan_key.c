// Asks for a reachability scan of the process in focus.
#include "top/top.h"

void scan_start(struct top *top)
{
    const struct process *process = top_process(top);
    if (!process->control || process->rewound)
        top_say(top, "This process is not running, so it cannot be scanned.");
    else
        top_say(top, "This build cannot scan.");
}
