// The recorder: one process that watches a tree of monitored ones.
//
// Its main loop reacts to requests and to the ends of processes. Each of those asks for a round,
// which observes the processes that are due, stores all that is new in one transaction, and lets go
// of the processes that have ended.
#pragma once

#include "recorder/process/process.h"

struct recorder {
    struct run run;
    GMainLoop *loop;
    struct door *door;
    struct intake *intake;

    GQueue retired; // The last few whose ends are stored, as parents for late children.
    struct store *store;
    struct children *children;
    struct stragglers *stragglers;

    bool command_registered;  // `run.command` has, or is known never to.
    pid_t launcher;           // `tenure run` or `attach`, as /proc lists it, until it is done.
    const char *address_file; // Only a standing recorder has one.
    bool dismissed;           // A standing recorder has been told to end.

    GArray *waiters;         // Connections to answer after the next round.
    int64_t began_us;        // When the last round began.
    int64_t finished_us;     // When the last round ended.
    bool continued;          // It has had SIGCONT since then.
    bool observe_everything; // In the next round, due or not.
    bool tree_is_ending;     // PID 1 is exiting, and everything will be killed.
};

static inline struct recorder *recorder_of(const struct process *process)
{
    return (struct recorder *)process->run; // Its first member.
}

// Listens, and opens the recording. `address_file` may be NULL.
struct recorder *recorder_new(const char *program, pid_t command, const char *address_file,
                              GError **error);

void rounds_start(struct recorder *recorder);

// Takes a connection, to be answered once all that has happened so far is committed. A launcher
// also hears of anything that was lost.
void rounds_reply_when_stored(struct recorder *recorder, int connection, bool is_launcher);

// Looks now at which processes have ended, without waiting for the main loop to say so.
void rounds_notice_ends(struct recorder *recorder);
