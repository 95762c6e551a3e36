// One monitored program image. It is reference counted, since its children and its warnings may
// outlast it; process_retire frees all but its identity.
#pragma once

#include "recorder/holdings.h"
#include "recorder/probes/hotspot.h"
#include "recorder/probes/limits.h"
#include "recorder/probes/survey.h"
#include "recorder/recorder.h"
#include "recorder/scan/state.h"
#include "recorder/tally/handles.h"

enum process_state { PROCESS_RUNNING, PROCESS_EXITED, PROCESS_EXECED, PROCESS_DIED };

// Negative numbers are unknown.
struct outcome {
    enum process_state state;
    int exit_code;
    int signal;
    int oom_killed;
};

struct process {
    struct recorder *recorder;
    struct process *parent; // Until its row no longer needs it.
    uint64_t image;
    pid_t pid;
    pid_t proc_pid;  // As /proc lists it.
    pid_t proc_task; // The same or, once its main thread has ended, another of its threads.
    pid_t own_pid;   // In its own pid namespace.
    int64_t start_time;
    bool forked;
    char *program;
    char *command;
    struct settings *settings;
    enum heap_mode heap_mode;
    bool heap_unseen;

    // Descriptors, or -1: see control_hello_descriptor and holdings_fetch.
    int pidfd;
    int memory;
    int executable;
    int maps;
    int pagemap;
    struct holdings holdings;

    // NULL for a command that never registered.
    struct reader *reader;
    struct site_table *sites;
    struct handle_table *handles;
    GPtrArray *modules; // By the ledger's ids.
    GArray *frames;     // The same, as indexes into the catalog.
    GArray *placements; // Of struct placement.
    struct module *program_module;

    int64_t clock_offset_us; // From the monotonic clock to the calendar.
    int64_t started_us;
    int64_t observed_us;
    int64_t due_us;
    uint32_t tick;
    bool being_observed;
    bool tick_is_open; // The last observation was a parting one.
    struct ledger_status status;
    struct outcome outcome;
    struct usage usage;
    struct hotspot hotspot;
    struct survey descriptor_survey;
    struct survey thread_survey;
    GHashTable *strangers;     // Descriptors without rows at the last survey, and their targets.
    unsigned standard_streams; // How many of descriptors 0 to 2 are open without a row.
    int64_t surveyed_us;
    unsigned surveys_done;
    int64_t census_applied_us;

    GHashTable *warnings; // Those already given.
    struct exec_attempt *exec;
    bool has_successor;
    int64_t child_started_us; // When it was last seen to have started one.

    struct scan_state scans;

    // What the store knows.
    int64_t row;
    bool row_unsaved;
    bool observation_unsaved;
    bool rewrite;   // A transaction with its figures in it was rolled back.
    bool discarded; // It was forked only to exec.
    bool retired;
    uint32_t last_site_number;
    uint32_t thinned_at;
    unsigned history_coarseness;
};

struct process *process_new(struct recorder *recorder, pid_t pid, int64_t started_us);

// Takes the descriptor. False if it is not a ledger.
bool process_attach_ledger(struct process *process, int ledger);

void process_retire(struct process *process);
struct process *process_ref(struct process *process);
void process_unref(struct process *process);

// The process itself or, if it has no row of its own, its nearest ancestor. May be NULL.
struct process *process_recorded_as(struct process *process);

// Takes an observation, which is final unless the process is still running.
void process_observe(struct process *process);

// Looks at a process that is held at its exit. The final observation completes the same tick, so
// that nothing ages by it.
void process_observe_parting(struct process *process);

// Takes its final observation.
void process_end(struct process *process, struct outcome outcome);

// Adds a sentence to the process's report, once. `incomplete` says that figures may be missing.
void process_warn(struct process *process, bool incomplete, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static inline bool process_is_running(const struct process *process)
{
    return process->outcome.state == PROCESS_RUNNING;
}

bool process_was_attached(const struct process *process);
