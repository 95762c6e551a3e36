// The one process that `tenure stat` shows, followed through exec and daemonising.
#pragma once

#include "model/model.h"

struct follower {
    struct model *model;
    struct process *process;
    struct selection whole; // What was given, but for every process.
};

// `target` may be NULL. A bare pid that has gone stands for the process that carries on from it.
bool follower_open(struct follower *follower, const char *target, GError **error);

// If the process has ended, moves on to the image that it execed or the daemon that it left.
// Otherwise, or if there is none, `process` is the same process, perhaps at another address.
bool follower_follow(struct follower *follower, GError **error);

void follower_close(struct follower *follower);
typedef struct follower Follower; // For g_auto.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Follower, follower_close)
