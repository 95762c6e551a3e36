// One program image in a recording, as of its last observation or of the chosen moment.
#pragma once

#include "judge/verdict.h"
#include "schema/packing.h"

enum { UNKNOWN = -1 };

enum process_state {
    PROCESS_RUNNING, // Only while its recorder is alive.
    PROCESS_EXITED,
    PROCESS_EXECED,
    PROCESS_DIED,
    PROCESS_DETACHED, // Tenure left it running.
    PROCESS_UNKNOWN,
};

struct label {
    char *key;
    char *value;
};

struct limit {
    enum resource resource;
    char *name; // The resource's.
    char *source;
    int64_t used;
    int64_t maximum;
    double growth_per_hour; // These two come with the samples.
    double exhausted_in_s;  // UNKNOWN unless its use is growing.
};

struct warning {
    char *text;
    bool incomplete;
};

// A row of table `sample`, which describes the fields.
struct sample {
    uint32_t tick;
    uint32_t first_tick;
    int64_t observed_at;
    int64_t eden_bytes;
    int64_t survivor_bytes;
    int64_t old_bytes;
    int64_t floor_bytes;
    int64_t peak_bytes;
    int64_t allocations;
    int64_t allocated_bytes;
    int64_t promoted_bytes;
    int64_t descriptors;
    int64_t memory_used;
    int64_t rss;
    int64_t rss_files;
    int64_t rss_stacks;
    int64_t rss_mappings;
    int64_t rss_tenure;
    int64_t cpu_us;
    int64_t threads;
    int64_t mappings;
    int64_t pooled_bytes; // Of objects that lie in no block or mapping that is counted.
    struct kind_total kinds[KIND_COUNT];
    struct json_t *counters; // Its runtime's own, or NULL.
};

struct scan {
    uint32_t tick;
    int64_t started_at;
    int64_t duration_us;
    char *mode;
};

// A row of table `walk`. Its id is zero if there is none.
struct walk {
    int64_t id;
    uint32_t tick;
    int64_t pause_us;
    bool whole;
};

struct root {
    char *name;
    int64_t retained;
    int64_t retained_bytes;
    bool unread; // It stands for registers that could not be read.
    bool of_objects;
};

// A process's sockets to one peer.
struct peer {
    char *label;
    int64_t live;
    bool outgoing;                     // This process connected to it.
    GPtrArray *handles;                // Of struct handle, oldest first.
    const struct diagnosis *diagnosis; // NULL if there is nothing to say.
};

// What one suppression hid in one process.
struct suppressed {
    const char *pattern;
    int64_t sites;
    int64_t live;
    int64_t live_bytes;
};

struct process {
    const char *path; // Of its recording.
    int64_t id;       // In that recording.
    int64_t parent_id;
    int pid;
    int64_t start_time;
    char *host;
    char *control; // Its recorder's socket; NULL unless that is alive.
    char *program;
    char *name; // What it was run as, without the folder.
    char *command;
    GArray *labels; // Of struct label, by key.
    char *heap_mode;
    const struct runtime *runtime; // Never NULL.
    int64_t tick_us;
    uint32_t old_after_ticks;
    int64_t started_at;
    uint32_t tick;
    int64_t observed_at;
    enum process_state state;
    bool final;
    bool attached;
    bool rewound;    // Shown at an earlier moment, when it was running.
    bool incomplete; // Some warning says that handles may be missing.
    int exit_code;
    int signal;
    int oom_killed;
    GArray *limits;   // Of struct limit.
    GArray *warnings; // Of struct warning.
    GArray *scans;    // Of struct scan, oldest first.

    // NULL until process_load_samples.
    GArray *samples; // Of struct sample, oldest first.
    char *distress;  // Its runtime's, or NULL. It outlasts the samples.

    // NULL until process_load_sites.
    GPtrArray *sites;   // Of struct site: the selected ones, the gravest first. Some hold nothing.
    GPtrArray *peers;   // Of struct peer, the most sockets first.
    GArray *roots;      // Of struct root, by what they retain.
    GArray *suppressed; // Of struct suppressed.
    struct walk walk;   // The last.
    int64_t rising_sites;                    // Those worth watching.
    int64_t sites_by_verdict[VERDICT_COUNT]; // Those that hold anything.

    struct process_private *private; // The model's own.
};

// Each does nothing if its part is loaded. Each first brings the process up to date, so that all
// of it is from one observation. Sites come with the samples.
bool process_load_samples(struct process *process, GError **error);
bool process_load_sites(struct process *process, GError **error);

// For a screen that cannot afford to judge a process at every tick. Brings up to date its time, its
// samples, its limits and its sites' counts, if they are loaded. Verdicts, histories, ages and
// handles stay as they were judged, and no site is added.
enum movement { MOVED_NOT, MOVED_CLOCK, MOVED_SITES };
enum movement process_follow(struct process *process);

// Reading many stacks is quicker between these two, which share one transaction among them. The
// second must follow, if the first succeeded, with nothing between that blocks: a recorder may
// wait.
bool process_begin_batch(const struct process *process);
void process_end_batch(const struct process *process);

// Frees the samples and the sites, except for the sites of findings.
void process_shed(struct process *process);

// For tenure stat: the site whose old generation grew most in each sample, without loading sites.
// Samples in which none grew are left out.
struct feeder {
    uint32_t tick;
    int64_t bytes;
    char *location; // As site_location gives it.
};

// Starts zeroed.
typedef struct feeders {
    GArray *list; // Of struct feeder, by rising tick.
    GArray *sites;
    int64_t process;
    uint32_t tick;
} Feeders;

// Reads only the history that is new since the last call, and drops the feeders before `since`.
bool feeders_update(struct feeders *feeders, struct process *process, uint32_t since,
                    GError **error);
void feeders_clear(struct feeders *feeders);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Feeders, feeders_clear)

const char *process_state_name(enum process_state state);

// False if its heap figures are unknown, rather than zero.
bool process_sees_heap(const struct process *process);

// Whether it is known to have crashed or been killed, rather than been asked to end.
bool process_ended_badly(const struct process *process);

// For how long it was observed.
double process_seen_s(const struct process *process);

// For g_free: the script, module, jar or main class that an interpreter was given. NULL if none.
char *process_script(const struct process *process);

// Whether a pattern names that script: by its path, its file's name, or that without its extension.
bool process_runs_script(const struct process *process, const char *pattern);

// NULL if there is none.
const struct limit *process_limit(const struct process *process, enum resource resource);
const char *process_label(const struct process *process, const char *key);

// The limit that will be reached first, or NULL. Needs the samples.
const struct limit *process_nearest_limit(const struct process *process);

// How often what it holds has changed, weighted by how much that was.
int64_t process_activity(const struct process *process);

// The most live heap that was seen, in bytes. Needs the samples.
int64_t process_peak_heap(const struct process *process);

// When a tick was observed. Needs the samples.
int64_t process_tick_time(const struct process *process, uint32_t tick);

// For g_free: "searchd 4121", and with `placed`, "searchd 4121 on node2 (shard=1)". With
// no labels, one of several recordings is named instead.
char *process_title(const struct process *process, bool placed);

// For g_free: "was killed for lack of memory after 3 h 20 min", "has been running for 40 s".
char *process_fate(const struct process *process);
