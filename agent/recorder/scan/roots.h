// Where marking starts.
#pragma once

#include "recorder/scan/areas.h"
#include "recorder/scan/graph.h"
#include "recorder/scan/threads.h"

// Marks all that the process's memory and known registers reach. The roots that tell a reader the
// most go first, so that they get the credit for what several reach.
void roots_mark(struct graph *graph, const GArray *areas, const struct threads *threads);

// Hands over the memory that roots_mark reads, but for the agent's.
typedef void visit_root(void *context, uint64_t start, uint64_t end);
void roots_visit(struct graph *graph, const GArray *areas, const struct threads *threads,
                 visit_root *visit, void *context);

// Marks what the kernel holds for the program: the data of its epoll sets. False if that
// could not be read.
bool roots_mark_kernel(struct graph *graph, const struct threads *threads);

// The blocks that the unused part of a stack points to, as a set of their numbers plus one.
GHashTable *roots_find_traces(struct graph *graph, const GArray *areas,
                              const struct threads *threads);
