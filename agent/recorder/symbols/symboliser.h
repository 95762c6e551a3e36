// The recorder's end of symboliser/protocol.h. Nothing here waits: answers come through the main
// loop. The process is started when it is needed, and ended when it has been idle for a while.
#pragma once

#include "symboliser/protocol.h"

#include <glib.h>
#include <stdbool.h>

// `answer` is NULL if the symboliser could not be started, died or took too long.
typedef void symboliser_callback(void *context, GVariant *answer);

struct symboliser *symboliser_new(symboliser_callback *callback, void *context);

// Starts it ahead of the first question.
void symboliser_start(struct symboliser *symboliser);

// Borrows the descriptor, which may be -1. The callback follows, once, and never from within this.
void symboliser_ask(struct symboliser *symboliser, const struct question *question, int descriptor);

// Ends it, and waits for that, so that no zombie is left to a container's PID 1.
void symboliser_end(struct symboliser *symboliser);

// Has a process of its own download a debug file, which may take minutes. Returns a descriptor or
// -1. For any thread.
int symboliser_fetch(const char *build_id);

// Leaves an agent's connection, which it borrows, to a new tenure-planner: see ledger/plan.h.
void symboliser_start_planner(int connection);
