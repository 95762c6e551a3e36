// What each site held at a moment that the user marked.
#pragma once

#include "top/snapshot.h"

struct mark {
    int64_t at;
    GArray *processes; // Those whose sites were loaded then.
};

struct mark *mark_new(const struct snapshot *snapshot);
void mark_free(struct mark *mark);

// What mark_growth needs for one process. NULL if that is not known, or if `mark` is NULL.
GHashTable *mark_baseline(const struct mark *mark, const struct process *process);

// In bytes for a kind that has them, and otherwise in handles.
int64_t mark_growth(GHashTable *baseline, const struct site *site);
