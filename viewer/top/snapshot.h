// What top shows: a judged model, and what is worked out for the one process in focus.
#pragma once

#include "model/call_tree.h"
#include "model/generations.h"
#include "model/model.h"

// Names a process in any model of the same recordings. Zeroed, it names none.
struct process_key {
    GQuark path;
    int64_t id;
};

struct process_key process_key_of(const struct process *process);
bool process_has_key(const struct process *process, struct process_key key);

// Where a site is in the call tree.
struct placement {
    struct call_node *node;
    const struct frame *blamed;
};

struct snapshot {
    struct model *model;
    const struct conclusion *conclusion;
    struct process *process; // Its sites are loaded.

    // The process's whole life, even while an earlier moment is shown.
    GArray *timelines[KIND_COUNT]; // Of struct generations.
    int64_t last_observed_at;

    struct call_tree *tree;
    GArray *placements; // Of struct placement: one for each of the first of the process's sites.
};

// Shows `model` at `moment`, or at its latest for zero. If no process has `focus` for its key, the
// one with the gravest finding is in focus, or else the main one.
struct snapshot *snapshot_take(struct model *model, struct process_key focus, int64_t moment,
                               GError **error);
void snapshot_free(struct snapshot *snapshot); // But not its model.

bool snapshot_focus(struct snapshot *snapshot, struct process *process, GError **error);

// Has its running processes follow their ticks: see process_follow.
enum movement snapshot_follow(struct snapshot *snapshot);

// Reads stacks into the tree for about `budget_us`.
void snapshot_grow_tree(struct snapshot *snapshot, int64_t budget_us);
bool snapshot_has_tree(const struct snapshot *snapshot);

// NULL if the model does not show it.
struct process *process_with_key(const struct model *model, struct process_key key);
