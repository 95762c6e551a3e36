#include "model/call_tree.h"

#include "model/private.h"

#include <string.h>

// The model shares its texts, so their addresses stand for them.
static uint64_t function_key(const struct frame *frame)
{
    return frame->function ? (uintptr_t)frame->function : (uint64_t)frame->address;
}

static guint call_hash(const void *item)
{
    const struct call_node *node = item;
    return (guint)id_mix((uintptr_t)node->parent, function_key(node->frame));
}

static gboolean calls_equal(const void *left, const void *right)
{
    const struct call_node *a = left;
    const struct call_node *b = right;
    return a->parent == b->parent && function_key(a->frame) == function_key(b->frame) &&
           a->frame->module == b->frame->module && a->frame->file == b->frame->file;
}

struct call_tree *call_tree_new(void)
{
    struct call_tree *tree = g_new(struct call_tree, 1);
    *tree = (struct call_tree){
        .root = g_new0(struct call_node, 1),
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .by_call = g_hash_table_new(call_hash, calls_equal),
    };
    g_ptr_array_add(tree->nodes, tree->root);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    g_hash_table_unref(tree->by_call);
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
                                  const struct frame *frame)
{
    if (parent->first_child && parent->first_child->frame == frame)
        return parent->first_child;
    struct call_node wanted = {parent, frame, .next_sibling = parent->first_child};
    struct call_node *node = g_hash_table_lookup(tree->by_call, &wanted);
    if (!node) {
        node = parent->first_child = g_memdup2(&wanted, sizeof wanted);
        g_ptr_array_add(tree->nodes, node);
        g_hash_table_add(tree->by_call, node);
    }
    return node;
}

static bool only_starts(const struct frame *frame)
{
    return frame->role == FRAME_SYSTEM || g_strcmp0(frame->function, "_start") == 0;
}

struct call_node *call_tree_add(struct call_tree *tree, struct call_node *parent,
                                const struct stack *stack)
{
    static const struct frame missing = {.function = "[no stack]", .role = FRAME_SYSTEM};
    static const struct frame truncated = {.function = "[truncated]", .role = FRAME_SYSTEM};
    if (stack->depth == 0)
        return call_tree_child(tree, parent, &missing);
    size_t depth = stack->depth;
    if (stack->truncated)
        parent = call_tree_child(tree, parent, &truncated);
    else
        while (depth - 1 > stack->blamed && only_starts(stack->frames[depth - 1]))
            depth--;
    while (depth-- > stack->first)
        parent = call_tree_child(tree, parent, stack->frames[depth]);
    return parent;
}

void call_tree_clear(struct call_tree *tree)
{
    for (guint i = 0; i < tree->nodes->len; i++) {
        struct call_node *node = tree->nodes->pdata[i];
        node->weight = node->leaked = node->heaviest_weight = 0;
        node->heaviest = NULL;
    }
}

static void add_weight(struct call_node *node, const struct call_node *more)
{
    node->weight += more->weight;
    node->leaked += more->leaked;
    if (more->heaviest_weight > node->heaviest_weight) {
        node->heaviest_weight = more->heaviest_weight;
        node->heaviest = more->heaviest;
    }
}

void call_node_charge(struct call_node *node, int64_t weight, bool leaked, void *owner)
{
    if (weight > 0)
        add_weight(node, &(struct call_node){.weight = weight,
                                             .leaked = leaked ? weight : 0,
                                             .heaviest_weight = weight,
                                             .heaviest = owner});
}

void call_tree_sum(struct call_tree *tree)
{
    for (guint i = tree->nodes->len; i-- > 1;) {
        const struct call_node *node = tree->nodes->pdata[i];
        add_weight(node->parent, node);
    }
}

static int compare_weights(const void *a, const void *b)
{
    return COMPARE((*(struct call_node *const *)b)->weight,
                   (*(struct call_node *const *)a)->weight);
}

GPtrArray *call_node_children(const struct call_node *node)
{
    GPtrArray *children = g_ptr_array_new();
    for (struct call_node *child = node->first_child; child; child = child->next_sibling)
        if (child->weight > 0)
            g_ptr_array_add(children, child);
    g_ptr_array_sort(children, compare_weights);
    return children;
}

static bool mentions(const struct frame *frame, const char *text)
{
    return (frame->function && strcasestr(frame->function, text)) ||
           (frame->file && strcasestr(path_tail(frame->file), text)) ||
           (frame->module && frame->role != FRAME_PROGRAM &&
            strcasestr(path_tail(frame->module), text));
}

void call_tree_search(struct call_tree *tree, const char *text)
{
    // Most nodes share a few frames, so the latest answers are remembered.
    enum { REMEMBERED = 4093 };
    struct {
        const struct frame *frame;
        bool matches;
    } answers[REMEMBERED] = {0};
    for (guint i = 1; i < tree->nodes->len; i++) {
        struct call_node *node = tree->nodes->pdata[i];
        size_t slot = (uintptr_t)node->frame % REMEMBERED;
        if (answers[slot].frame != node->frame) {
            answers[slot].frame = node->frame;
            answers[slot].matches = mentions(node->frame, text);
        }
        node->matches = node->parent->matches || answers[slot].matches;
    }
}
