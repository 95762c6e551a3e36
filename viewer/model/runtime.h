// All that the viewer asks of a language's runtime. Each has a folder in runtimes/ and a row in
// runtimes/runtimes.c. Any member may be left out.
#pragma once

#include "model/model.h"

struct stat_set;

// A row of the report's table of a process's memory over time.
struct runtime_series {
    const char *name;
    const char *prefix;
    double (*bytes)(const struct sample *sample);   // NAN if unknown.
    bool (*is_seen)(const struct process *process); // NULL if it always is.
};

// A figure of a process's, for the metrics and for top.
struct runtime_metric {
    const char *name; // After "tenure_".
    const char *help;
    double (*value)(const struct process *process); // NAN if unknown.
    const char *gauge;                              // If top is to show it, as a share: its name.
    const char *label;
    const char *(*label_value)(const struct process *process); // NULL for none.
    bool outlasts_process;
};

struct runtime {
    const char *name;   // As in column process.runtime.
    const char *owner;  // What its own sites are called: "the JVM's".
    const char *folder; // Part of the path of each library that comes with it.

    const char *unseen; // Its heap, as in "Go's heap", if tenure does not see into that.

    // Every runtime is asked these, in order, since frames and young processes name no runtime.
    // Whether a frame is of its scripts or of its own native code, and if so its role.
    bool (*claims)(const struct frame *frame, enum frame_role *role);
    // CODE_OWN if it has nothing to say. `head` may be only the inner part of the site's stack.
    enum provenance (*provenance)(const struct site *site, const struct stack *head);
    // Its own version of one of `tenure stat`'s sets, or else `set`.
    const struct stat_set *(*stat_set)(const struct process *process, const struct stat_set *set);

    // How to release a site that is blamed on one of its scripts' frames. NULL for the usual call.
    const char *(*releaser)(const struct site *site);

    // The rest is asked only of a process's own runtime, once the samples are loaded.
    // Whether the second of two sites that both grow only grows because the first does.
    bool (*shares_cause)(const struct site *site, const struct stack *stack,
                         const struct site *other, const struct stack *other_stack);
    char *(*remark)(const struct finding_part *part); // For g_free: more evidence, or NULL.
    // A heap of its own, with its own limit. Resident memory then says little of leaks.
    enum resource heap;
    // Or else its objects are ordinary memory, in pools that no site counts.
    bool pools_objects;
    // Whether the process ended with that heap full of live objects.
    bool (*heap_exhausted)(const struct process *process);
    // The tick by which old garbage had last been collected. Zero if it is not known to have.
    uint32_t (*collected_at)(const struct process *process);
    // For g_free: sentences on what fails a process whatever its leaks; or NULL.
    char *(*distress)(const struct process *process);
    const struct runtime_metric *metrics; // Ends with a nameless row.
    // For g_free: a sentence for the headline, which displaces the forecast; or NULL.
    char *(*condition)(const struct process *process);
    const struct runtime_series *series;                   // Ends with a nameless row.
    const char *json_name;                                 // A process's member in the JSON report,
    struct json_t *(*json)(const struct process *process); // and its value.
};

extern const struct runtime *const runtimes[]; // Ends with NULL.

// For NULL or an unknown name, a runtime with no members.
const struct runtime *runtime_named(const char *name);

// That of the innermost frame that one has claimed, or NULL.
const struct runtime *stack_runtime(const struct stack *stack);
