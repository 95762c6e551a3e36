// The processes that a server speaks of. Each request reads them afresh, so that a server's memory
// does not grow with its age, and a replaced or repaired recording needs no special care.
#pragma once

#include "model/model.h"

enum { FLEET_MAX_PROCESSES = 500 };

struct fleet;

struct fleet_view {
    struct model *model;
    int64_t recordings;
    int64_t unreadable; // Of the recordings. Why is said on stderr, once.
    int64_t left_out;   // Processes beyond FLEET_MAX_PROCESSES.
};

// `targets` are as for model_open, but none at all means every live recording. Files and
// directories need not hold a recording yet.
struct fleet *fleet_new(char **targets, int64_t linger_us, GError **error);
void fleet_free(struct fleet *fleet);

typedef void fleet_visitor(struct process *process, void *context);

// Those that are running and, if `with_ended`, those that have ended lately. `visit`, unless NULL,
// sees each with its sites loaded. The caller frees the model, which `selection` must outlive.
struct fleet_view fleet_look(struct fleet *fleet, const struct selection *selection,
                             bool with_ended, fleet_visitor *visit, void *context);

// Whether it is known to be running, with or without a recorder.
bool fleet_process_is_up(const struct process *process);
