// When a process is scanned, and what becomes of the result. A scan that could take long has a
// thread of its own; all that is declared here belongs to the main thread.
#pragma once

#include "recorder/scan/search.h"
#include "recorder/scan/state.h"

struct finished_scan {
    struct search_result *result;
    enum scan_mode mode;
    int64_t started_us;
    int64_t duration_us;
    bool automatic;
    int64_t row;
};

struct scan_state *scans_new(void);

// Scans for a client. `answer` is called once, with NULL if there is a result to store.
typedef void scan_answer(struct process *process, int client, const GError *error);
void scans_request(struct process *process, enum scan_mode mode, scan_answer *answer, int client);

// Tells a new process whether to wait at its exit.
void scans_admit(struct process *process);

// For a process that waits at its exit. Calls `proceed` after a scan or, if none is due, at once.
void scans_at_exit(struct process *process, void (*proceed)(struct process *process));

// A step of each observation: starts the scans that are due or, at the last, says why there
// was none at the exit.
void scans_review(struct process *process);

void scans_forget(struct process *process);

// A step of each observation, after usage_measure and before the sites are settled: divides
// resident memory, and finds how much of it each thread's stack and each site's mappings have.
void residency_measure(struct process *process);
