// Asks for a reachability scan of the process in focus.
#include "top/top.h"

void scan_start(struct top *top)
{
    top_say(top, "This build cannot scan.");
}
