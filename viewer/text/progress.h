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

// For a full-screen view, and for output that goes to the same terminal meanwhile.
void progress_disable(void);
