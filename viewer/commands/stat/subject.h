// The one process that `tenure stat` shows, followed through exec and daemonising.
#pragma once

#include "model/model.h"

struct subject {
    struct model *model;
    struct process *process;
    struct selection whole; // What was given, but for every process.
};

// `target` may be NULL. A bare pid that has gone stands for the process that carries on from it.
bool subject_open(struct subject *subject, const char *target, GError **error);

// If the process has ended, moves on to the image that it execed or the daemon that it left.
// Otherwise, or if there is none, `process` is the same process, perhaps at another address.
bool subject_follow(struct subject *subject, GError **error);

void subject_close(struct subject *subject);
typedef struct subject Subject; // For g_auto.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_close)
