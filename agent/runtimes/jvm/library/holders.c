// A sample's holder is the nearest object above it that is one of a kind: a map in a field, and not
// one of the map's entries. Holders with the same path are the same.
#include "runtimes/jvm/library/holders.h"

#include "runtimes/jvm/library/fields.h"
#include "runtimes/jvm/library/keeper.h"
#include "runtimes/jvm/library/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PATH_BYTES = 1024,
    STEPS_SHOWN = 3,
    MOST_KEEPERS = 16,
    FEWEST_VOTES = 4, // To speak for the samples that a walk had no time for.
};

struct vote {
    const struct sample *sample;
    uint32_t holder; // NO_NODE if it was not reached.
    const char *path;
};

struct holder {
    char *path;
    uint64_t bytes;
    uint32_t keeper;
};

static const struct edge *edge_to(const struct graph *graph, uint32_t node)
{
    return &graph->edges[graph->nodes[node].edge];
}

static bool is_inside_collection(const struct graph *graph, const struct edge *edge)
{
    const struct class_facts *to = &graph->classes[edge->to];
    return edge->kind < EDGE_STATIC && graph->classes[edge->from].is_collection &&
           (to->is_array || to->is_nested_in_jdk);
}

static uint32_t holder_of(const struct graph *graph, uint32_t node)
{
    if (!graph->nodes[node].edge)
        return NO_NODE;
    while (graph->nodes[node].parent && (edge_to(graph, node)->count > FEW_REFERENCES ||
                                         graph->classes[edge_to(graph, node)->from].is_text ||
                                         edge_to(graph, node)->kind == EDGE_ELEMENT ||
                                         is_inside_collection(graph, edge_to(graph, node))))
        node = graph->nodes[node].parent;
    return node;
}

static void append(char path[PATH_BYTES], const char *text)
{
    size_t used = strlen(path);
    snprintf(path + used, PATH_BYTES - used, "%s", text);
}

static void append_class(char path[PATH_BYTES], jclass class)
{
    char name[CLASS_NAME_BYTES];
    jvm_class_name(class, name);
    const char *dot = strrchr(name, '.');
    append(path, dot ? dot + 1 : name);
}

static void append_member(JNIEnv *env, char path[PATH_BYTES], jclass declarer, const char *name)
{
    append_class(path, declarer);
    append(path, ".");
    append(path, name);
    JNI(DeleteLocalRef, declarer);
}

static void append_step(JNIEnv *env, char path[PATH_BYTES], const struct graph *graph,
                        const struct edge *edge)
{
    static const char *const openings[] = {
        [EDGE_FIELD] = "",
        [EDGE_STATIC] = "static ",
        [EDGE_THREAD_LOCAL] = "a ThreadLocal",
        [EDGE_LOCAL] = "a local variable of ",
        [EDGE_THREAD] = "a running thread",
        [EDGE_LOADER] = "a class loader",
        [EDGE_NATIVE] = "a JNI reference",
    };
    append(path, openings[edge->kind]);
    char field[CLASS_NAME_BYTES];
    JVMTI_OWNED char *method = NULL;
    jclass declarer = NULL;
    if (edge->kind == EDGE_FIELD || edge->kind == EDGE_STATIC) {
        declarer = fields_name(env, graph->classes[edge->from].class, edge->field, field);
        append_member(env, path, declarer, field);
    } else if (edge->kind == EDGE_LOCAL &&
               JVMTI(GetMethodName, (jmethodID)edge->from, &method, NULL, NULL) &&
               JVMTI(GetMethodDeclaringClass, (jmethodID)edge->from, &declarer)) {
        append_member(env, path, declarer, method);
    }
    append(path, " -> ");
}

// Its root, the last few fields, and its class.
static char *path_to(JNIEnv *env, const struct graph *graph, uint32_t holder)
{
    const struct edge *steps[STEPS_SHOWN];
    size_t count = 0;
    uint32_t node = holder;
    for (; graph->nodes[node].parent; node = graph->nodes[node].parent) {
        const struct edge *edge = edge_to(graph, node);
        if (edge->kind != EDGE_FIELD || graph->classes[edge->from].is_nested_in_jdk ||
            is_inside_collection(graph, edge))
            continue;
        if (count < STEPS_SHOWN)
            steps[count] = edge;
        count++;
    }
    char path[PATH_BYTES] = "";
    append_step(env, path, graph, edge_to(graph, node));
    append(path, count > STEPS_SHOWN ? "... -> " : "");
    for (size_t i = count < STEPS_SHOWN ? count : STEPS_SHOWN; i-- > 0;)
        append_step(env, path, graph, steps[i]);
    append_class(path, graph->classes[edge_to(graph, holder)->to].class);
    labels_to_utf8(path);
    return strdup(path);
}

// The last field on its path that is not the JDK's own way to wrap a collection.
static uint32_t keeper_of(JNIEnv *env, const struct graph *graph, uint32_t node)
{
    while (graph->nodes[node].parent && graph->classes[edge_to(graph, node)->from].is_collection)
        node = graph->nodes[node].parent;
    const struct edge *edge = edge_to(graph, node);
    return edge->kind == EDGE_FIELD || edge->kind == EDGE_STATIC ? keeper_find(env, graph, edge)
                                                                 : 0;
}

static int compare_votes(const void *left, const void *right)
{
    const struct vote *a = left;
    const struct vote *b = right;
    if (a->sample->site != b->sample->site)
        return a->sample->site < b->sample->site ? -1 : 1;
    return strcmp(a->path, b->path);
}

// Of one site's votes, those of the holder that has most of it. Its count is zero if none has.
static struct ledger_held elect(const struct graph *graph, const struct vote *votes, size_t count,
                                const struct vote **winner)
{
    struct ledger_held best = {0};
    struct ledger_held run = {.site = votes->sample->site};
    uint64_t reached = 0;
    uint64_t all = 0;
    size_t best_votes = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        all += votes[i].sample->bytes;
        if (strcmp(votes[i].path, votes[first].path) != 0) {
            first = i;
            run.count = run.bytes = 0;
        }
        if (!votes[i].holder)
            continue;
        reached += votes[i].sample->bytes;
        run.count += votes[i].sample->count;
        run.bytes += votes[i].sample->bytes;
        if (run.bytes > best.bytes) {
            best = run;
            best_votes = i - first + 1;
            *winner = &votes[i];
        }
    }
    // What a whole walk did not reach is garbage.
    bool speaks_for_rest = graph->is_whole || best_votes >= FEWEST_VOTES;
    return 2 * best.bytes > (speaks_for_rest ? reached : all) ? best : (struct ledger_held){0};
}

uint32_t holders_publish(JNIEnv *env, const struct graph *graph, const struct samples *samples,
                         uint32_t serial)
{
    struct vote *votes = calloc(samples->count + 1, sizeof *votes);
    struct holder *holders = calloc(graph->node_count, sizeof *holders);
    uint32_t count = votes && holders ? samples->count : 0;
    uint64_t reached_bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = holder_of(graph, graph_node_of_sample(graph, i));
        struct holder *holder = &holders[node];
        if (node && !holder->path)
            holder->path = path_to(env, graph, node);
        votes[i] = (struct vote){&samples->list[i], holder->path ? node : NO_NODE,
                                 holder->path ? holder->path : ""};
        holder->bytes += samples->list[i].bytes;
        reached_bytes += node ? samples->list[i].bytes : 0;
    }
    for (uint32_t node = 1; count && node < graph->node_count; node++)
        if (holders[node].bytes * MOST_KEEPERS > reached_bytes)
            holders[node].keeper = keeper_of(env, graph, node);
    if (count)
        qsort(votes, count, sizeof *votes, compare_votes);
    uint32_t published = 0;
    for (uint32_t start = 0, end = 1; start < count; end++) {
        if (end < count && votes[end].sample->site == votes[start].sample->site)
            continue;
        const struct vote *winner = NULL;
        struct ledger_held held = elect(graph, votes + start, end - start, &winner);
        if (held.count) {
            held.record = (struct ledger_record){RECORD_HELD, sizeof held, serial};
            held.keeper = holders[winner->holder].keeper;
            published += bridge->publish(&held.record, winner->path);
        }
        start = end;
    }
    for (uint32_t node = 1; count && node < graph->node_count; node++)
        free(holders[node].path);
    free(holders);
    free(votes);
    return published;
}
