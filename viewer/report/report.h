// The formats of `tenure report`. A new one needs a row in the table in formats.c.
#pragma once

#include "model/model.h"

#include <stdio.h>

struct report_request {
    struct model *model;
    const struct selection *selection; // The one that the model was opened with.
    enum ranking ranking;
    int top; // How many findings and sites to show to a person; zero for all.
    bool whole_stacks;
    FILE *out; // The caller checks it for write errors.
};

struct report_format {
    const char *name;
    const char *extension; // An output file that ends so selects it.
    bool binary;
    bool (*write)(const struct report_request *request, GError **error);
};

// Ends with a row whose name is NULL. The first is the default.
extern const struct report_format report_formats[];

bool report_write_text(const struct report_request *request, GError **error);
bool report_write_json(const struct report_request *request, GError **error);
bool report_write_html(const struct report_request *request, GError **error);
bool report_write_folded(const struct report_request *request, GError **error);
bool report_write_pprof(const struct report_request *request, GError **error);

// Calls `visit` for each process with its sites loaded, and lets go of them again if there are
// several, so that memory stays bounded.
bool report_each_process(const struct report_request *request,
                         void (*visit)(struct process *process, void *context), void *context,
                         GError **error);

// The process's sites in the requested order. The caller frees the array.
GPtrArray *report_ranked_sites(const struct report_request *request, const struct process *process);

// A profile adds its sites up, so unless kinds were chosen it takes only the two heaps.
bool report_profiles_kind(const struct report_request *request, enum kind kind);

// Whether titles must say which host, labels or recording a process has.
bool report_processes_differ_in_place(const GPtrArray *processes);

// Those that ran out of memory, the one with the gravest finding, those that crashed or were
// killed, those with other findings, and then the busiest. The caller frees the array.
GPtrArray *report_processes_by_interest(const GPtrArray *all, const struct conclusion *conclusion);

// Those of `by_interest` that deserve the first screen: not a start script's shells and helpers,
// nor more than a few of a server's past workers. The caller frees the array.
GPtrArray *report_leading_processes(const GPtrArray *by_interest,
                                    const struct conclusion *conclusion);

struct shared_warning {
    const struct warning *warning;
    char *who; // A process's title, or "10 processes".
};

// Of struct shared_warning: each distinct one, once. The caller frees the array.
GArray *report_shared_warnings(const GPtrArray *processes);

// Whether one of the conclusion's doubts quotes this warning, so that it need not be given again.
bool report_doubts_quote(const struct conclusion *conclusion, const char *warning);

// A sentence for each distinct warning that no doubt quotes, such as "Warning for 10 processes:
// ...". The caller frees the array.
GPtrArray *report_warnings(const GPtrArray *processes, const struct conclusion *conclusion);
