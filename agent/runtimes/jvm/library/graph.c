#include "runtimes/jvm/library/graph.h"

#include "runtimes/jvm/library/fields.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_ROOM = 1 << 14,
    MOST_ROOM = 1 << 19,
    MOST_PENDING = 1 << 23,
    // These include what HotSpot needs for a tag, and for an entry of a stack that doubles.
    BYTES_PER_ROOM = 160,
    BYTES_PER_PENDING = 40,
    BYTES_PER_CLASS = 160,
    MOST_PLUGIN_CLASSES = 1000,
    FREE_PLACES = 256,
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static struct class_facts examine(JNIEnv *env, jclass class, jclass reference, jclass soft,
                                  jclass loader)
{
    struct class_facts facts = {.weak_fields = {-1, -1},
                                .is_loader = JNI(IsAssignableFrom, class, loader)};
    JVMTI_OWNED char *name = NULL;
    if (!JVMTI(GetClassSignature, class, &name, NULL))
        return facts;
    facts.is_array = *name == '[';
    facts.is_text = strcmp(name, "Ljava/lang/String;") == 0;
    facts.is_leaf = (facts.is_array && !name[2]) || strcmp(name, "Ljava/lang/Class;") == 0;
    facts.is_nested_in_jdk = starts_with(name, "Ljava/") && strchr(name, '$');
    facts.is_collection = facts.is_array || facts.is_nested_in_jdk ||
                          starts_with(name, "Ljava/util/") ||
                          starts_with(name, "Ljava/lang/StringBu");
    facts.is_thread_locals = strcmp(name, "Ljava/lang/ThreadLocal$ThreadLocalMap;") == 0;
    if (JNI(IsAssignableFrom, class, reference)) {
        facts.weak_fields[0] = fields_find(env, class, "discovered");
        if (!JNI(IsAssignableFrom, class, soft))
            facts.weak_fields[1] = fields_find(env, class, "referent");
    }
    return facts;
}

static bool allocate(struct graph *graph, uint32_t samples, uint64_t spare_bytes)
{
    uint64_t fixed = (uint64_t)graph->class_count * BYTES_PER_CLASS;
    uint64_t half = spare_bytes > fixed ? (spare_bytes - fixed) / 2 : 0;
    graph->room = MOST_ROOM;
    while ((uint64_t)graph->room * BYTES_PER_ROOM > half)
        graph->room /= 2;
    uint64_t pending = half / BYTES_PER_PENDING;
    graph->most_pending = pending < MOST_PENDING ? (uint32_t)pending : MOST_PENDING;
    graph->node_count = graph_node_of_sample(graph, samples);
    return graph->room >= LEAST_ROOM && graph->room > graph->node_count &&
           (graph->classes = calloc(graph->class_count + 1, sizeof *graph->classes)) &&
           (graph->nodes = calloc(graph->room, sizeof *graph->nodes)) &&
           (graph->links = calloc(graph->room, sizeof *graph->links)) &&
           (graph->edges = calloc(graph->room, sizeof *graph->edges));
}

static jclass find_named(const jclass *classes, jint count, const char *wanted)
{
    while (count-- > 0) {
        char name[CLASS_NAME_BYTES];
        jvm_class_name(classes[count], name);
        if (strcmp(name, wanted) == 0)
            return classes[count];
    }
    return NULL;
}

// HotSpot lists each loader's classes together. Each run's first is given the loader.
static void hold_loaders(JNIEnv *env, struct graph *graph, const jclass *classes)
{
    struct class_facts *run = NULL;
    for (uint32_t i = 1; i <= graph->class_count; i++) {
        jobject loader = NULL;
        (*jvmti)->GetClassLoader(jvmti, classes[i - 1], &loader);
        if (!run || !JNI(IsSameObject, loader, run->loader)) {
            run = &graph->classes[i];
            run->loader = JNI(NewGlobalRef, loader);
        }
        JNI(DeleteLocalRef, loader);
        uint32_t earlier = (uint32_t)(&graph->classes[i] - run);
        graph->classes[i].is_of_plugin = run->loader && earlier < MOST_PLUGIN_CLASSES;
        if (earlier == MOST_PLUGIN_CLASSES)
            for (uint32_t j = 0; j < earlier; j++)
                run[j].is_of_plugin = false;
    }
}

// HotSpot lists the newest classes first, and walks from the last global reference first. So a walk
// that is cut short has seen plugins before the server, and that before the JDK. Loaders come last,
// because they lead everywhere.
static void hold_roots(JNIEnv *env, struct graph *graph, const jclass *classes)
{
    // The free places that HotSpot fills first may be anywhere in its order.
    jobject fillers[FREE_PLACES];
    for (int i = 0; i < FREE_PLACES; i++)
        fillers[i] = JNI(NewGlobalRef, classes[0]);
    hold_loaders(env, graph, classes);
    for (int of_plugins = 0; of_plugins < 2; of_plugins++)
        for (uint32_t i = graph->class_count; i > 0; i--)
            if (graph->classes[i].is_of_plugin == of_plugins)
                graph->classes[i].class = JNI(NewGlobalRef, classes[i - 1]);
    for (int i = 0; i < FREE_PLACES; i++)
        JNI(DeleteGlobalRef, fillers[i]);
}

bool graph_open(JNIEnv *env, struct graph *graph, const struct samples *samples,
                uint64_t spare_bytes)
{
    static const jvmtiCapabilities capabilities = {
        .can_tag_objects = 1, .can_get_bytecodes = 1, .can_get_constant_pool = 1};
    *graph = (struct graph){0};
    JVMTI_OWNED jclass *classes = NULL;
    jint count = 0;
    if ((*jvm)->GetEnv(jvm, (void **)&graph->tools, JVMTI_VERSION_1_2) != JNI_OK)
        return false;
    jvmtiEnv *tools = graph->tools;
    if ((*tools)->AddCapabilities(tools, &capabilities) ||
        !JVMTI(GetLoadedClasses, &count, &classes))
        return false;
    graph->class_count = (uint32_t)count;
    // FindClass could run a class loader, and so allocate in a heap that is full.
    jclass reference = find_named(classes, count, "java.lang.ref.Reference");
    jclass soft = find_named(classes, count, "java.lang.ref.SoftReference");
    jclass loader = find_named(classes, count, "java.lang.ClassLoader");
    if (!reference || !soft || !loader || !allocate(graph, samples->count, spare_bytes))
        return false;
    for (uint32_t i = 0; i < samples->count; i++)
        (*tools)->SetTag(tools, samples->list[i].object, graph_node_of_sample(graph, i));
    for (jint i = count; i > 0; i--) {
        graph->classes[i] = examine(env, classes[i - 1], reference, soft, loader);
        (*tools)->SetTag(tools, classes[i - 1], i);
    }
    hold_roots(env, graph, classes);
    return true;
}

void graph_close(JNIEnv *env, struct graph *graph)
{
    for (uint32_t i = 1; graph->classes && i <= graph->class_count; i++) {
        if (graph->classes[i].class)
            JNI(DeleteGlobalRef, graph->classes[i].class);
        if (graph->classes[i].loader)
            JNI(DeleteGlobalRef, graph->classes[i].loader);
    }
    if (graph->tools)
        (*graph->tools)->DisposeEnvironment(graph->tools);
    free(graph->classes);
    free(graph->nodes);
    free(graph->links);
    free(graph->edges);
}
