// Who one monitored program image is. It is reference counted, since its children and its warnings
// may outlast it.
#pragma once

#include "recorder/process/holdings.h"
#include "recorder/process/run.h"

enum process_state {
    PROCESS_RUNNING,
    PROCESS_EXITED,
    PROCESS_EXECED,
    PROCESS_DIED,
    PROCESS_DETACHED
};

// Negative numbers are unknown.
struct outcome {
    enum process_state state;
    int exit_code;
    int signal;
    int oom_killed;
};

struct process {
    struct run *run;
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
    int *ledger; // The reader's. NULL while there is none.
    int pidfd;
    int memory;
    int executable;
    int maps;
    int pagemap;
    struct holdings holdings;

    // Where it is in its life. Only the loop writes these.
    int64_t clock_offset_us; // From the monotonic clock to the calendar.
    int64_t started_us;
    int64_t observed_us;
    int64_t due_us;
    int64_t detach_us; // When it is to be let go, or zero.
    uint32_t tick;
    bool being_observed;
    bool waits_at_exit; // For its scan. That time is no part of its life, so it has no ticks.
    bool tick_is_open;  // The last observation was a parting one.
    struct outcome outcome;
    bool has_successor;
    bool discarded; // It was forked only to exec.
    bool retired;   // Its end is stored, and the parts below have let go of what they held.

    GHashTable *warnings; // Those already given.
    // Any part sets these when it has something to store, and the store clears them.
    bool row_unsaved;
    bool observation_unsaved;

    // Each part above keeps its state behind one of these. The tally's three are NULL for a command
    // that never registered. The others last as long as the process, and go by g_free.
    struct reader *reader;
    struct site_table *sites;
    struct handle_table *handles;
    struct loaded_modules *loaded; // symbols/modules.h
    struct probe_state *probes;    // probes/probes.h
    struct scan_state *scans;      // scan/state.h
    struct stored_process *stored; // store/store.h
    struct offspring *offspring;   // children.h
    struct watch *watch;           // process/watch.h. NULL once it has retired.
};

// Something to store about a process, which may have retired.
struct remark {
    struct process *process;
    char *warning; // Or NULL for a wait status that its parent collected.
    bool incomplete;
    int status;
};

// Without any of the parts' state.
struct process *process_new(struct run *run, pid_t pid, int64_t started_us);
struct process *process_ref(struct process *process);
void process_unref(struct process *process);

// The process itself or, if it has no row of its own, its nearest ancestor. May be NULL.
struct process *process_recorded_as(struct process *process);

// Takes the warning's text.
void process_remark(struct process *process, struct remark remark);
void remark_free(void *remark);

// Adds a sentence to the process's report, once. `incomplete` says that figures may be missing.
void process_warn(struct process *process, bool incomplete, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static inline bool process_is_running(const struct process *process)
{
    return process->outcome.state == PROCESS_RUNNING;
}

bool process_was_attached(const struct process *process);
