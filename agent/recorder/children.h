// What processes say about their children and their execs, matched against the hellos that arrive.
// Either may come first.
#pragma once

#include "recorder/recorder.h"
#include "recorder/tally/reader.h"

struct exec_attempt {
    int outstanding; // Attempts less failures, and less hellos for a child.
    bool unloaded;
    char path[];
};

struct offspring {
    struct exec_attempt *exec; // Its own.
    uint32_t children_started;
    int64_t child_started_us; // When it was last seen to have started one.
};

struct children {
    GHashTable *expected; // By pid for a new child, and by minus the pid for an exec.
    int64_t unregistered; // Children started, less those accounted for.
    int64_t linger_until_us;
};

struct children *children_new(void);

void children_take_event(struct process *process, const struct ledger_event *event);
void children_note_started(struct process *process, uint32_t so_far);
void children_note_hello(struct process *process, bool is_new_child);
void children_note_end(struct process *process);

// Takes the wait status that a parent collected, unless it was known already.
void children_note_status(struct recorder *recorder, pid_t pid, int status);

// Warns of the programs that will not register. Returns whether one still might.
bool children_review(struct recorder *recorder);

// The end of a sentence on why a program had no agent, and what to do.
const char *children_why_unfollowed(const char *path);
