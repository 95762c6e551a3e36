// jstat's own option sets, from the counters that a JVM's samples hold.
#pragma once

#include "commands/stat/columns.h"

// What `set` means for a JVM. It is `set` itself if jstat has no such option.
const struct stat_set *jstat_set_for(const struct process *process, const struct stat_set *set);
