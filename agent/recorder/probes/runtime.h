// The recorder's side of a language runtime. Each fills in one of these in
// agent/runtimes/NAME/probe/, and is listed in recorder/runtimes.c. A process may hold several.
#pragma once

#include "recorder/probes/command_line.h"
#include "recorder/process/process.h"

struct graph;

enum { MAX_RUNTIMES = 4 };

struct runtime_readings {
    bool was_seen;
    char *counters; // JSON from the latest observation, or NULL. It goes by free.
    void *own;
};

struct runtime_probe {
    const char *name; // As in table `process`.
    // A pattern for its launcher's file name, and what takes that launcher's own options.
    const char *launcher;
    void (*take_options)(struct command_line *line);
    const char *options; // A pattern for the harmless starts of options that scripts pass on to it.
    const char *interpreter; // Optional. A pattern for the paths of modules that need no lines.

    // Whether it has started in the process. If this is NULL, the rest is not used.
    bool (*runs_in)(const struct process *process);
    // Optional. A step of each observation from then on, the final one too. It may set the limits
    // in struct probe_state, and call process_warn.
    void (*observe)(struct process *process, struct runtime_readings *state);
    void (*free_own)(void *own);
    const char *counters_column; // Of table `sample`.
    // Its leaks are where a scan does not look. So its exit is not scanned unasked, or warned of.
    bool spares_exit_scan;
    // Optional. The start of the name of its own library, whose blocks are not worth a dear scan.
    const char *library;
    // It keeps pointers in mappings that have no rows.
    bool hides_mappings;
    // Optional, and called in a scan's thread before any other marking. Marks the blocks that its
    // own variables hold, from roots that have their names.
    void (*mark_variables)(struct graph *graph);
};

extern const struct runtime_probe *const runtimes[MAX_RUNTIMES + 1]; // NULL ends it.
