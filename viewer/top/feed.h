// Keeps snapshots coming without ever holding up a key.
//
// There are two models of the same recordings. The screen reads one, while a thread brings the
// other up to date and judges it; then they change places. Neither is ever used by two threads.
// The longer a snapshot takes, the rarer they are, so that watching stays cheap. In between, the
// counts of the one on the screen follow each tick.
#pragma once

#include "top/snapshot.h"

struct wish {
    struct process_key focus;
    int64_t moment; // Zero for the latest.
    bool paused;
    bool details; // The screen shows ages or handles, which only a snapshot renews.
    bool tree;    // Have each snapshot come with its tree.
};

struct feed {
    struct snapshot *shown;
    struct wish wish; // The screen may change it at any time.
    int64_t pace_us;  // The least time between two snapshots.

    char *failure;         // Why no snapshots come, or NULL.
    void (*on_news)(void); // Called from the main loop, after `shown` or `failure` has changed.

    struct feed_private *private;
};

// Takes the first snapshot. The feed then runs for as long as the program does.
bool feed_open(struct feed *feed, const char *const *targets, GError **error);

// Asks for a new snapshot at once, even if paused.
void feed_hurry(struct feed *feed);
bool feed_is_hurrying(const struct feed *feed);
