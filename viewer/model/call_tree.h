// Stacks merged from the outermost call inwards, by function. Allocator wrappers and the start-up
// code above main fold away. The shape is built once, and can then be weighed many times.
#pragma once

#include "model/site.h"

struct call_node {
    struct call_node *parent;
    const struct frame *frame; // Any one of its function's frames. NULL for the root.
    struct call_node *first_child;
    struct call_node *next_sibling;
    int64_t weight; // These take in the nodes below, after call_tree_sum.
    int64_t leaked; // The part of the weight that belongs to leaks and suspects.
    int64_t heaviest_weight;
    void *heaviest; // The `owner` of the heaviest single charge.
    bool matches;   // See call_tree_search.
};

struct call_tree {
    struct call_node *root;
    GPtrArray *nodes; // Each comes after its parent.
    GHashTable *by_call;
};

struct call_tree *call_tree_new(void);
void call_tree_free(struct call_tree *tree);
typedef struct call_tree CallTree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

// Each finds or adds a node below `parent`: the one for `frame`, or the innermost of a stack.
struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
                                  const struct frame *frame);
struct call_node *call_tree_add(struct call_tree *tree, struct call_node *parent,
                                const struct stack *stack);

// To weigh a tree: clear it, charge its nodes, and sum it.
void call_tree_clear(struct call_tree *tree);
void call_node_charge(struct call_node *node, int64_t weight, bool leaked, void *owner);
void call_tree_sum(struct call_tree *tree);

// The children that weigh anything, the heaviest first. The caller frees the array.
GPtrArray *call_node_children(const struct call_node *node);

// Sets `matches` where a node or one of its callers has `text` in its function, file or module.
void call_tree_search(struct call_tree *tree, const char *text);
