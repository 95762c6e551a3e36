#pragma once

#include "recorder/scan/graph.h"

// See runtime_probe.mark_variables.
void variables_mark(struct graph *graph);
