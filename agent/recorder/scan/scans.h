// When a process is scanned, and what becomes of the result. A scan that could take long has a
// thread of its own; all that is declared here belongs to the main thread.
#pragma once

#include "recorder/requests.h"
#include "recorder/scan/search.h"

struct finished_scan {
    struct search_result *result;
    enum scan_mode mode;
    int64_t started_us;
    int64_t duration_us;
    bool automatic;
    int64_t row;
};

// Handles REQUEST_SCAN.
void scans_handle_request(struct recorder *recorder, struct request *request);

// Tells a new process whether to wait at its exit.
void scans_admit(struct process *process);

// For a process that waits at its exit. Calls `proceed` after a scan or, if none is due, at once.
void scans_at_exit(struct process *process, void (*proceed)(struct process *process));

// A step of each observation: starts the scans that are due or, at the last, says why there
// was none at the exit.
void scans_review(struct process *process);

void scans_forget(struct process *process);

// A writer of each observation, after write_sites.
void write_scan(struct store *store, struct process *process);

// A step of each observation, after usage_measure and before the sites are settled: divides
// resident memory, and finds how much of it each thread's stack and each site's mappings have.
void residency_measure(struct process *process);
void write_residence(struct store *store, struct process *process);
