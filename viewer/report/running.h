// The monitored processes that are running, for `tenure ps` and for `top` with nothing to show.
#pragma once

#include "model/model.h"

// Every live recording. One that cannot be read is reported on stderr, and hides no other.
struct model *running_open(void);

// The model's running processes, by pid. The caller frees the array.
GPtrArray *running_processes(const struct model *model);

void running_print(const GPtrArray *processes);
