// One line on stderr that shows how far long work has come. It appears only on a terminal, and
// only once the work has taken half a second.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct progress {
    const char *activity; // Such as "Reading recordings".
    int64_t due_at;       // When to draw next.
    bool shown;
};

struct progress progress_start(const char *activity);

// With a `total` of zero, shows only that the work goes on.
void progress_update(struct progress *progress, size_t done, size_t total);

// Erases the line.
void progress_finish(struct progress *progress);

// For work that blocks for long between its steps, a thread of its own keeps the line moving.
struct progress_ticker *progress_ticker_start(const char *activity, size_t total);
void progress_ticker_step(struct progress_ticker *ticker);
void progress_ticker_finish(struct progress_ticker *ticker); // Erases the line, and frees it.

// For a full-screen view, and for output that goes to the same terminal meanwhile.
void progress_disable(void);
