// Steps of an observation that learn about a process from outside its ledger.
#pragma once

#include "recorder/probes/languages.h"
#include "recorder/probes/limits.h"
#include "recorder/probes/runtime.h"
#include "recorder/probes/survey.h"
#include "recorder/tally/handles.h"

struct pool_watch {
    int64_t wanted_us; // Since when it has been asked in vain, or zero.
    uint16_t grants;
    bool is_dry;
};

struct probe_state {
    struct ledger_status status; // As of the latest observation.
    struct usage usage;
    struct limit limits[RESOURCE_COUNT]; // Each that has a source is stored.
    struct survey descriptor_survey;
    struct survey thread_survey;
    GHashTable *strangers;     // Descriptors without rows at the last survey, and their targets.
    unsigned standard_streams; // How many of descriptors 0 to 2 are open without a row.
    int64_t surveyed_us;
    unsigned surveys_done;
    int64_t census_applied_us;
    bool descriptors_are_hidden; // The recorder may not read them in /proc.
    bool is_outside;             // It has no agent: see outside.h.
    enum language language;
    unsigned modules_examined; // For the language.
    struct kept *kept;         // kept/kept.h
    struct survey stall_survey;
    GPtrArray *stalls;        // Of struct stall, or NULL.
    GHashTable *prompt_calls; // Or NULL. See stalls.c.
    struct pool_watch *pools; // DEMAND_POOLS of them, or NULL.
    struct runtime_readings runtimes[MAX_RUNTIMES];
};

struct probe_state *probes_new(void);
void probes_forget(struct process *process);

// Has each runtime that the process holds take its readings.
void runtimes_observe(struct process *process);

// Whether it holds a runtime with `spares_exit_scan`, or with `hides_mappings`.
bool runtimes_spare_exit_scan(const struct process *process);
const char *runtimes_library(const struct process *process); // Or NULL.
bool runtimes_hide_mappings(const struct process *process);

// Checks the descriptors against /proc/PID/fd: adds those that no hook saw opened, drops those that
// no hook saw closed, and gives files their full paths.
void descriptors_reconcile(struct process *process);

void sockets_inspect(struct process *process);

// /proc shows no descriptors or memory for a main thread that has ended, so this finds another.
void threads_choose_task(struct process *process);

void threads_inspect(struct process *process);

void dry_pools_observe(struct process *process);

// Warns of whatever the agent could not see or had no room for.
void blind_spots_report(struct process *process);

// False if the symboliser has yet to say, so that it must be called again.
bool blind_spots_report_linked_in(struct process *process);

// Whether its exit had begun by the latest observation.
static inline bool probes_at_exit(const struct process *process)
{
    return process->probes->status.ending == ENDING_EXIT;
}

// The time by which a survey must be due. The next tick never comes for a process at its exit.
static inline int64_t probes_moment(const struct process *process)
{
    return process->observed_us + (probes_at_exit(process) ? process->settings->tick_us : 0);
}
