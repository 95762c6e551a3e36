// What the kernel keeps for a process besides its descriptors and memory: children that were not
// reaped, watches, shared memory and deleted files. Each kind has a roll, and a step of the
// observation that calls it and finds its limit.
#pragma once

#include "recorder/kept/roll.h"
#include "recorder/probes/limits.h"

struct kept {
    struct roll zombies;
    struct roll watches;
    struct roll segments;
    struct roll deleted;
    struct roll threads; // Only for a process that is watched from outside.

    GArray *strange_children; // Of pid_t, as /proc lists them: running, and started unseen.

    struct survey maps_survey;
    uint32_t maps_tick;
    int64_t maps_bytes;         // Its address space when that was read.
    GArray *deleted_mappings;   // Of struct deleted_mapping.
    GHashTable *named_mappings; // The inodes of the files that it had mapped for writing, by name.
};

struct deleted_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t device;
    uint64_t inode;
    bool is_shared;
    char *path;
};

struct kept *kept_new(struct process *process);
void kept_free(struct kept *kept);

void kept_take_event(struct process *process, const struct ledger_event *event);

// Runs the steps below.
void kept_observe(struct process *process);

void zombies_observe(struct process *process);
void watches_observe(struct process *process);
void segments_observe(struct process *process);
void maps_observe(struct process *process);
void deleted_observe(struct process *process);
void tasks_observe(struct process *process);

// Others draw on most of these limits too, so the most that a process can have is what it has plus
// the room that is left.
void kept_set_limit(struct process *process, enum resource resource, const char *source,
                    int64_t used, int64_t room);

// The number in a file of /proc/sys, as it was within the last few seconds. `name` is a literal.
int64_t kept_setting(const char *name);

// The bytes that are left in the file system of a path, or -1.
int64_t kept_room_at(const char *path);
