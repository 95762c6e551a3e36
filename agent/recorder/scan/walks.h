// The recorder's side of a runtime's walks of its own heap: see ledger/walks.h.
#pragma once

#include "recorder/process/process.h"
#include "recorder/tally/reader.h"

struct held_site {
    struct ledger_held figures;
    char *holder;
};

struct walk_state {
    GArray *held;                // Of struct held_site, from the latest walk that has sent any.
    uint32_t serial;             // That walk's.
    struct ledger_walked walked; // Its last event, which need not be read last.
    int64_t row;                 // Zero until it is stored.
};

extern const char *const walk_cause_names[WALK_CAUSE_COUNT];

// Tells a runtime what it may do unasked. With `is_roomy`, a heap that looks full is garbage.
void walks_permit(struct process *process, enum runtime_id runtime, bool is_roomy);

// Asks for a brief walk, unless scans are off. The runtime may decline.
void walks_suggest(struct process *process, enum runtime_id runtime);

// Calls `proceed` once a runtime of the process has walked, or at once if none can.
typedef void walk_sequel(struct process *process, bool walked, void *context);
void walks_request(struct process *process, enum walk_cause cause, walk_sequel *proceed,
                   void *context);

void walks_take_event(struct process *process, const struct ledger_event *event);

// The latest walk, if all its events have come. Otherwise NULL.
struct walk_state *walks_finished(const struct process *process);

void walks_forget(struct process *process);
