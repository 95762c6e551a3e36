// The flame graphs. Each keeps its widest frames, and those that matter most to the leaks.
#include "report/html/content.h"

#include "text/terminal.h"

enum { MAX_NODES = 3000, MAX_NAME_COLUMNS = 120 };

static const struct measure {
    const char *name;
    const char *unit; // NULL for bytes.
    enum ranking ranking;
    bool of_handles;
} measures[] = {
    {"Held", NULL, RANK_LIVE},
    {"Handles", "handles", RANK_LIVE, true},
    {"Each site's peak", NULL, RANK_PEAK},
    {"Allocations", "allocations", RANK_ALLOCATIONS},
    {"Churn", "short-lived", RANK_CHURN},
};

struct charge {
    struct call_node *node;
    int64_t weights[G_N_ELEMENTS(measures)];
    bool leaked;
};

struct flames {
    const struct report_request *request;
    struct call_tree *tree;
    GArray *charges;
    GHashTable *programs; // By name: a made-up frame for each.
};

struct flames *flames_new(const struct report_request *request)
{
    struct flames *flames = g_new(struct flames, 1);
    *flames =
        (struct flames){request, call_tree_new(), g_array_new(false, false, sizeof(struct charge)),
                        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    return flames;
}

static struct call_node *program_node(struct flames *flames, const struct process *process)
{
    struct frame *frame = g_hash_table_lookup(flames->programs, process->name);
    if (!frame) {
        frame = g_new(struct frame, 1);
        *frame = (struct frame){.function = process->name, .role = FRAME_SYSTEM};
        g_hash_table_insert(flames->programs, process->name, frame);
    }
    return call_tree_child(flames->tree, flames->tree->root, frame);
}

// A site that was never seen to hold anything is not stored, but its process counted its calls.
static void charge_unstored(struct flames *flames, struct call_node *program,
                            const struct process *process)
{
    static const struct frame others = {.function = "(other sites)", .role = FRAME_SYSTEM};
    if (process->rewound || process->samples->len == 0 ||
        !report_profiles_kind(flames->request, KIND_HEAP))
        return;
    int64_t rest =
        g_array_index(process->samples, struct sample, process->samples->len - 1).allocations;
    for (guint i = 0; i < process->sites->len; i++) {
        const struct site *site = process->sites->pdata[i];
        rest -= site->kind == KIND_HEAP ? site->acquired : 0;
    }
    if (rest <= 0)
        return;
    struct charge charge = {call_tree_child(flames->tree, program, &others)};
    for (size_t m = 0; m < G_N_ELEMENTS(measures); m++)
        charge.weights[m] = measures[m].ranking == RANK_ALLOCATIONS ? rest : 0;
    g_array_append_val(flames->charges, charge);
}

void flames_add(struct flames *flames, const struct process *process)
{
    struct call_node *program = program_node(flames, process);
    bool batched = process_begin_batch(process);
    for (guint i = 0; i < process->sites->len; i++) {
        const struct site *site = process->sites->pdata[i];
        bool sized = kind_traits[site->kind].sized;
        if (sized && !report_profiles_kind(flames->request, site->kind))
            continue;
        g_autofree struct stack *stack = site_stack(site);
        struct charge charge = {call_tree_add(flames->tree, program, stack),
                                .leaked = site->verdict >= VERDICT_SUSPECT};
        for (size_t m = 0; m < G_N_ELEMENTS(measures); m++)
            if (measures[m].of_handles != sized)
                charge.weights[m] = site_weight(site, measures[m].ranking);
        g_array_append_val(flames->charges, charge);
    }
    if (batched)
        process_end_batch(process);
    charge_unstored(flames, program, process);
}

// It is never more than its parent's.
static double interest(const struct call_node *node, const struct call_node *root)
{
    return MAX((double)node->weight / (double)root->weight,
               (double)node->leaked / (double)MAX(root->leaked, 1));
}

static int compare_interest(const void *left, const void *right, void *root)
{
    double a = interest(*(struct call_node *const *)left, root);
    double b = interest(*(struct call_node *const *)right, root);
    return (a < b) - (a > b);
}

// The sort is stable, so a node is kept only if its parent is.
static GHashTable *choose_nodes(const struct call_tree *tree, bool *all)
{
    g_autoptr(GPtrArray) weighty = g_ptr_array_new();
    for (guint i = 0; i < tree->nodes->len; i++)
        if (((struct call_node *)tree->nodes->pdata[i])->weight > 0)
            g_ptr_array_add(weighty, tree->nodes->pdata[i]);
    g_ptr_array_sort_with_data(weighty, compare_interest, tree->root);
    GHashTable *chosen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(weighty->len, MAX_NODES); i++)
        g_hash_table_add(chosen, weighty->pdata[i]);
    *all = weighty->len <= MAX_NODES;
    return chosen;
}

// Each row is [depth, name, weight, leaked, is the program's own], and comes before its callees'.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than a stack.
static void list_nodes(json_t *rows, GHashTable *chosen, const struct call_node *node, int depth)
{
    g_autofree char *name = node->frame ? frame_short_name(node->frame) : g_strdup("all");
    g_autofree char *fitted = terminal_fit(name, MAX_NAME_COLUMNS);
    json_array_append_new(rows, json_pack("[i s I I i]", depth, fitted, (json_int_t)node->weight,
                                          (json_int_t)node->leaked,
                                          node->frame && node->frame->role == FRAME_PROGRAM));
    g_autoptr(GPtrArray) children = call_node_children(node);
    for (guint i = 0; i < children->len; i++)
        if (g_hash_table_contains(chosen, children->pdata[i]))
            list_nodes(rows, chosen, children->pdata[i], depth + 1);
}

static void add_graph(json_t *graphs, const struct flames *flames, size_t measure)
{
    call_tree_clear(flames->tree);
    for (guint i = 0; i < flames->charges->len; i++) {
        const struct charge *charge = &g_array_index(flames->charges, struct charge, i);
        call_node_charge(charge->node, charge->weights[measure], charge->leaked, NULL);
    }
    call_tree_sum(flames->tree);
    const struct call_node *root = flames->tree->root;
    if (root->weight == 0)
        return;
    bool whole = false;
    g_autoptr(GHashTable) chosen = choose_nodes(flames->tree, &whole);
    json_t *rows = json_array();
    list_nodes(rows, chosen, root->first_child->next_sibling ? root : root->first_child, 0);
    json_array_append_new(graphs, json_pack("{ss ss? ss sb so}", "name", measures[measure].name,
                                            "unit", measures[measure].unit, "ranking",
                                            ranking_name(measures[measure].ranking), "whole", whole,
                                            "rows", rows));
}

json_t *flames_finish(struct flames *flames)
{
    json_t *graphs = json_array();
    for (size_t measure = 0; measure < G_N_ELEMENTS(measures); measure++)
        add_graph(graphs, flames, measure);
    call_tree_free(flames->tree);
    g_array_unref(flames->charges);
    g_hash_table_unref(flames->programs);
    g_free(flames);
    return graphs;
}
