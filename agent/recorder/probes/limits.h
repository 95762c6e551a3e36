// What a process uses, and the limits that would end it. Negative numbers are unknown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct process;

struct limit {
    const char *source; // NULL if there is none.
    int64_t used;
    int64_t maximum;
};

// Keeps the limit that leaves the least room.
void limit_consider(struct limit *nearest, const char *source, int64_t used, int64_t maximum);

struct usage {
    struct limit memory;
    struct limit descriptors;
    int64_t rss;
    int64_t rss_files;
    uint32_t tick; // The last that these figures stand for.
    int64_t rss_shared;
    int64_t cpu_us; // So far, by all its threads.
    int64_t address_space;
    int64_t threads;
    int64_t most_tasks; // By its RLIMIT_NPROC, which does not bind root.
    char *tasks_cgroup; // The folder of the tightest pids.max above it, or NULL.

    const struct cgroup_files *cgroup_files;
    char *cgroup; // The folder of its memory controller, or NULL.
    // The count of OOM kills at the last two observations. A victim lives on for a moment after it
    // is counted, so the earlier one is the baseline.
    int64_t oom_kills[2];
    int64_t host_oom_kills[2]; // The same for the machine. Only a standing recorder counts them.
};

struct usage usage_unknown(void);
void usage_clear(struct usage *usage);
void usage_start(struct process *process);
void usage_measure(struct process *process);

// The nearest limit, now, on the memory that the process shares with the recorder: its group's or
// the machine's.
struct limit usage_shared_memory(const struct usage *usage);

// Its source is NULL if no group limits them.
struct limit usage_tasks_in_cgroup(const struct usage *usage);

// The bytes that are left before the recorder, or what it starts, would bring on the OOM killer.
int64_t usage_own_room(void);

// Whether the kernel killed for memory since the process was last seen well; -1 if unknown.
int usage_saw_oom_kill(const struct usage *usage);
