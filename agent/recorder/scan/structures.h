// What the lost blocks hang from. A structure is a block that is lost directly, its head, with the
// lost blocks that it reaches.
#pragma once

#include "recorder/scan/losses.h"

// Makes each cycle's head its member of the earliest site, so that like cycles have like heads.
// Then counts the losses, and sets `head` and `cycle` in them. It follows graph_divide_lost.
GHashTable *structures_describe(struct graph *graph);
