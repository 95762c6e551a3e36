// The part of the Java heap's graph that can name a holder: the classes, the roots, the samples,
// and the first few objects that each field of each class refers to. It stays small however many
// objects there are, since a heap is large only by repeating itself.
#pragma once

#include "runtimes/jvm/library/objects.h"

enum {
    FEW_REFERENCES = 16, // An edge that is seen more often is part of some collection.
    NO_NODE = 0,
};

enum edge_kind {
    EDGE_FIELD,
    EDGE_ELEMENT,
    // The rest are roots.
    EDGE_STATIC,
    EDGE_THREAD_LOCAL,
    EDGE_LOCAL,
    EDGE_THREAD,
    EDGE_LOADER,
    EDGE_NATIVE,
};

// All references of one kind between two classes. Classes are known by their nodes.
struct edge {
    uintptr_t from; // For EDGE_LOCAL, a jmethodID.
    uint32_t to;
    int32_t field; // As JVMTI numbers it.
    uint32_t kind;
    uint32_t count;
};

// An object, whose tag is its number. Objects that are not nodes may lie between it and its parent.
struct node {
    uint32_t parent; // NO_NODE at a root.
    uint32_t edge;   // That leads to it. Zero if it was not reached.
    uint32_t distance;
};

// Another way to a node than the first that was found.
struct link {
    uint32_t parent;
    uint32_t edge;
    uint32_t node;
};

struct class_facts {
    jclass class;
    jobject loader;         // Unless the class before has the same.
    int32_t weak_fields[2]; // That keep nothing alive, or -1.
    bool is_leaf : 1;       // It refers to nothing worth following.
    bool is_text : 1;
    bool is_array : 1;
    bool is_nested_in_jdk : 1;
    bool is_collection : 1;
    bool is_thread_locals : 1;
    bool is_loader : 1;
    bool is_of_plugin : 1; // Its loader has few classes.
};

// Nodes are numbered from 1: first the classes, then the samples in their order.
struct graph {
    jvmtiEnv *tools; // Its own, so that its tags go with it.
    struct class_facts *classes;
    uint32_t class_count;
    struct node *nodes;
    uint32_t node_count;
    struct link *links;
    uint32_t link_count;
    struct edge *edges; // A hash table.
    uint32_t edge_count;
    uint32_t room; // For each of the three. A power of two.
    uint32_t most_pending;
    bool is_whole;
    int64_t pause_ns;
};

// False if `spare_bytes` is too little. It must be closed either way.
bool graph_open(JNIEnv *env, struct graph *graph, const struct samples *samples,
                uint64_t spare_bytes);
void graph_close(JNIEnv *env, struct graph *graph);

// Pauses the JVM, and gives up once that has lasted `allowance_ns`. Each node that is reached is
// left with its shortest known path, and with one from a static field if it has any.
void graph_walk(struct graph *graph, int64_t allowance_ns);

static inline uint32_t graph_node_of_sample(const struct graph *graph, uint32_t sample)
{
    return graph->class_count + 1 + sample;
}
