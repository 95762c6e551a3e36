// A second, more lenient search, for just the blocks that look lost. Programs pack pointers at any
// offset, shift them, box them, invert them and reverse their bytes. So many forms would sometimes
// match by chance, so they count only for a site of which they explain at least half.
#pragma once

#include "recorder/scan/roots.h"

// Marks what such pointers keep alive. It follows graph_divide_lost.
void disguises_mark(struct graph *graph, const GArray *areas, const struct threads *threads);
