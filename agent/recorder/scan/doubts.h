// What a scan of a running process must not call lost, though it found no pointer: blocks that were
// freed or whose pointers moved meanwhile, and as many of a site's as unread registers could hold.
// Epoll sets that cannot be read could hold one for each descriptor.
//
// A later scan settles those put down to registers. They do not pile up: if the same blocks are
// still unreached, and more have joined them, they are lost.
#pragma once

#include "recorder/scan/roots.h"

// Gives such blocks to roots that say so. It follows graph_divide_lost. `restless` is the set of
// sites whose pointers were seen to move, or NULL. Returns what the next scan needs: the start of
// each block that was put down to a register, to its site.
GHashTable *doubts_excuse(struct graph *graph, const GArray *areas, const struct threads *threads,
                          unsigned active_threads, GHashTable *restless, bool kernel_unread);
