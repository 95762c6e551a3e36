// JVMTI tells objects apart only by their tags, and a tag for each would take more memory than the
// heap. But HotSpot walks depth first, from a stack. This keeps a copy of that stack, by class, and
// so knows under which node each untagged object lies. The copy also has objects that HotSpot has
// already visited and will skip: they are dropped when something below them comes up.
#include "runtimes/jvm/library/graph.h"

#include <stdlib.h>

enum {
    REFERENCES_PER_CLOCK = 1024,
    LESSER_ROOT_DISTANCE = 1 << 20, // Any path from a static field says more than a stack's.
    MOST_ROUNDS = 64,
};

struct pending {
    uint32_t class; // Zero for a node.
    uint32_t node;  // Itself, or the nearest above it.
    uint32_t count;
};

struct walk {
    struct graph *graph;
    struct pending *stack;
    uint32_t depth;
    uint32_t pending; // The sum of the counts.
    uint32_t current; // The node that is being visited, or the nearest above what is.
    uint32_t references;
    int64_t began_ns;
    int64_t allowance_ns;
};

static jint push(struct walk *walk, uint32_t class, uint32_t node)
{
    uint32_t top = walk->depth - 1;
    if (walk->depth && walk->stack[top].class == class && walk->stack[top].node == node)
        walk->stack[top].count++;
    else
        walk->stack[walk->depth++] = (struct pending){class, node, 1};
    walk->pending++;
    return JVMTI_VISIT_OBJECTS;
}

static void begin_visit(struct walk *walk, uint32_t class, uint32_t node)
{
    walk->current = node;
    while (walk->depth > 0) {
        struct pending *top = &walk->stack[walk->depth - 1];
        if (node ? !top->class && top->node == node : top->class == class) {
            walk->current = top->node;
            walk->pending--;
            walk->depth -= --top->count == 0;
            return;
        }
        walk->pending -= top->count;
        walk->depth--;
    }
}

// Zero if the table is full.
static uint32_t count_edge(struct graph *graph, struct edge key)
{
    uint64_t hash = (key.from + ((uint64_t)key.to << 24) + ((uint64_t)key.field << 48) + key.kind) *
                    0x9e3779b97f4a7c15;
    for (uint32_t at = hash >> 40;; at++) {
        at &= graph->room - 1;
        struct edge *edge = &graph->edges[at];
        if (at == 0)
            continue;
        if (!edge->count) {
            if (graph->edge_count >= graph->room / 4 * 3)
                return 0;
            graph->edge_count++;
            *edge = key;
        }
        if (edge->from == key.from && edge->to == key.to && edge->field == key.field &&
            edge->kind == key.kind) {
            edge->count += edge->count <= FEW_REFERENCES;
            return at;
        }
    }
}

// Returns whether that is a shorter way.
static bool relax(struct graph *graph, struct link link)
{
    struct node *node = &graph->nodes[link.node];
    enum edge_kind kind = graph->edges[link.edge].kind;
    uint32_t distance = link.parent         ? graph->nodes[link.parent].distance + 1
                        : kind < EDGE_LOCAL ? 0
                                            : LESSER_ROOT_DISTANCE;
    if (node->edge && node->distance <= distance)
        return false;
    *node = (struct node){link.parent, link.edge, distance};
    return true;
}

static jint follow(struct walk *walk, struct edge key, jlong *tag)
{
    struct graph *graph = walk->graph;
    const struct class_facts *class = &graph->classes[key.to];
    if (class->is_thread_locals)
        key = (struct edge){.to = key.to, .kind = EDGE_THREAD_LOCAL};
    bool is_root = key.kind >= EDGE_STATIC;
    if (class->is_leaf && !*tag) {
        // Or the few that are samples would seem to be one of a kind. No string is a holder.
        if (key.kind == EDGE_FIELD && !graph->classes[key.from].is_text)
            count_edge(graph, key);
        return 0;
    }
    struct link link = {is_root ? NO_NODE : walk->current, count_edge(graph, key), (uint32_t)*tag};
    bool is_rare = is_root || graph->edges[link.edge].count <= FEW_REFERENCES;
    bool wants_node = !link.node && is_rare && (is_root || !class->is_text);
    if (!link.edge || (!is_root && !link.parent) || walk->pending >= graph->most_pending ||
        (wants_node && graph->node_count == graph->room)) {
        graph->is_whole = false;
        return 0;
    }
    if (wants_node)
        *tag = link.node = graph->node_count++;
    if (!link.node)
        return push(walk, key.to, walk->current);
    relax(graph, link);
    if (!is_root && is_rare && graph->link_count < graph->room)
        graph->links[graph->link_count++] = link;
    return class->is_leaf ? 0 : push(walk, 0, link.node);
}

static bool is_out_of_time(struct walk *walk)
{
    if (walk->references++ % REFERENCES_PER_CLOCK)
        return false;
    // A collection that was under way at first is not this walk's doing.
    if (walk->references == 1 && objects_last_pause_end_ns() > walk->began_ns)
        walk->began_ns = objects_last_pause_end_ns();
    return jvm_now_ns() - walk->began_ns > walk->allowance_ns;
}

// NOLINTBEGIN(readability-non-const-parameter): the type is JVMTI's.
static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong bytes, jlong *tag,
                                 jlong *referrer_tag, jint length, void *context)
// NOLINTEND(readability-non-const-parameter)
{
    (void)bytes, (void)length;
    struct walk *walk = context;
    struct graph *graph = walk->graph;
    if (is_out_of_time(walk)) {
        graph->is_whole = false;
        return JVMTI_VISIT_ABORT;
    }
    uint32_t referrer = referrer_tag ? (uint32_t)*referrer_tag : NO_NODE;
    bool from_class = referrer && referrer <= graph->class_count;
    if (from_class ? referrer != walk->current : kind == JVMTI_HEAP_REFERENCE_CLASS)
        begin_visit(walk, (uint32_t)referrer_class_tag, referrer);
    // Each class is entered once, by its global reference. One that is newer has no tag.
    if (*tag && *tag <= graph->class_count)
        return kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL && walk->pending < graph->most_pending
                   ? push(walk, 0, (uint32_t)*tag)
                   : 0;
    if (!class_tag)
        return 0;
    struct edge edge = {.to = (uint32_t)class_tag};
    const int32_t *weak_fields = graph->classes[referrer_class_tag].weak_fields;
    switch (kind) {
    case JVMTI_HEAP_REFERENCE_FIELD:
        edge = (struct edge){(uintptr_t)referrer_class_tag, edge.to, info->field.index, EDGE_FIELD};
        if (edge.field == weak_fields[0] || edge.field == weak_fields[1])
            return 0;
        break;
    case JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT:
        edge = (struct edge){(uintptr_t)referrer_class_tag, edge.to, 0, EDGE_ELEMENT};
        break;
    case JVMTI_HEAP_REFERENCE_STATIC_FIELD:
        edge = (struct edge){referrer, edge.to, info->field.index, EDGE_STATIC};
        break;
    case JVMTI_HEAP_REFERENCE_STACK_LOCAL:
        edge = (struct edge){(uintptr_t)info->stack_local.method, edge.to, 0, EDGE_LOCAL};
        break;
    case JVMTI_HEAP_REFERENCE_THREAD:
        edge.kind = EDGE_THREAD;
        break;
    case JVMTI_HEAP_REFERENCE_JNI_GLOBAL:
    case JVMTI_HEAP_REFERENCE_JNI_LOCAL:
        edge.kind = graph->classes[class_tag].is_loader ? EDGE_LOADER : EDGE_NATIVE;
        break;
    default:
        return 0;
    }
    return follow(walk, edge, tag);
}

void graph_walk(struct graph *graph, int64_t allowance_ns)
{
    static const jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    struct walk walk = {graph, malloc(graph->most_pending * sizeof *walk.stack),
                        .began_ns = jvm_now_ns(), .allowance_ns = allowance_ns};
    graph->is_whole = true;
    if (!walk.stack ||
        (*graph->tools)->FollowReferences(graph->tools, 0, NULL, NULL, &callbacks, &walk))
        graph->is_whole = false;
    graph->pause_ns = jvm_now_ns() - walk.began_ns;
    free(walk.stack);
    bool shortened = true;
    for (int round = 0; shortened && round < MOST_ROUNDS; round++) {
        shortened = false;
        for (uint32_t i = 0; i < graph->link_count; i++)
            shortened |= relax(graph, graph->links[i]);
    }
}
