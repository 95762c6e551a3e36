#pragma once

#include "serve/fleet.h"

#include <stdio.h>

// Writes the answer to /metrics. Of a monitored program's text, only its name, its labels, its
// peers' addresses and places in its code go into it.
bool metrics_write(struct fleet *fleet, const struct selection *selection, FILE *out,
                   GError **error);
