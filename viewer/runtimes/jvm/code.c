#include "runtimes/jvm/code.h"

#include "ledger/span.h"
#include "model/pattern.h"
#include "model/runtime.h"
#include "runtimes/jvm/heap.h"

#include <string.h>

static const char *const jvm_modules[] = {"libjvm.so", "libjli.so", "libjimage.so", NULL};
static const char *const jdk_packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", NULL};
static const char *const library_packages[] = {
    "org.apache.http.",
    "org.apache.hc.",
    "org.apache.commons.",
    "org.apache.lucene.",
    "org.apache.solr.",
    "org.opensearch.",
    "org.elasticsearch.",
    "org.apache.logging.",
    "org.apache.tomcat.",
    "org.sqlite.",
    "org.mariadb.",
    "org.postgresql.",
    "org.h2.",
    "org.eclipse.jetty.",
    "org.springframework.",
    "org.hibernate.",
    "org.slf4j.",
    "com.mysql.",
    "com.zaxxer.",
    "com.google.",
    "com.fasterxml.",
    "io.netty.",
    "io.grpc.",
    "io.lettuce.",
    "redis.clients.",
    "com.mongodb.",
    "org.apache.kafka.",
    "org.apache.catalina.",
    "org.apache.coyote.",
    "org.apache.zookeeper.",
    "ch.qos.logback.",
    "reactor.",
    "okhttp3.",
    "okio.",
    "jakarta.",
    "kotlin.",
    "scala.",
    NULL,
};

static enum frame_role classify_java(const struct frame *frame)
{
    // The JDK generates a lambda's class, which has no source.
    if (starts_with_any(frame->function, jdk_packages) ||
        (frame->function && strstr(frame->function, "$$Lambda")))
        return FRAME_SYSTEM;
    bool library =
        starts_with_any(frame->function, library_packages) || module_is_installed(frame->module);
    return library ? FRAME_LIBRARY : FRAME_PROGRAM;
}

bool java_claims(const struct frame *frame, enum frame_role *role)
{
    if (frame->address == UNKNOWN) {
        *role = classify_java(frame);
        return true;
    }
    const char *module = frame->module ? path_tail(frame->module) : "";
    *role = FRAME_RUNTIME;
    return starts_with_any(module, jvm_modules) || g_str_equal(module, "java");
}

// The class path's jars stay open for good, whichever line first needed them. Those of a loader
// that the program made are its own to close.
static bool is_on_class_path(const struct stack *stack)
{
    bool searching = false;
    for (size_t i = 0; i < stack->depth && stack->frames[i]->role != FRAME_PROGRAM; i++) {
        const char *function = stack->frames[i]->function ?: "";
        searching |= g_str_has_prefix(function, "jdk.internal.loader.URLClassPath");
        if (g_str_has_prefix(function, "java.net.URLClassLoader"))
            return false;
        if (g_str_has_prefix(function, "jdk.internal.loader.BuiltinClassLoader"))
            return searching;
    }
    return false;
}

// A stream of Flight Recorder's events, such as Solr reads for its metrics, keeps every stack that
// it has met until the JVM starts a new chunk. That is tens of megabytes, over many minutes.
static bool is_of_recording_chunk(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth && stack->frames[i]->role == FRAME_SYSTEM; i++)
        if (g_strcmp0(stack->frames[i]->function,
                      "jdk.jfr.internal.consumer.ChunkParser.fillConstantPools") == 0)
            return true;
    return false;
}

// A JNI function that copies a string or an array for its caller allocates within this many frames.
enum { JNI_COPY_DEPTH = 4 };

// Direct buffers are allocated inside the JVM too, but are the application's to release. Its
// mappings are mostly the Java heap, which is judged by its objects.
static bool is_jvm_internal(const struct site *site, const struct stack *stack)
{
    if (site->kind == KIND_FILE)
        return is_on_class_path(stack);
    if (site->kind == KIND_OBJECT)
        return is_of_recording_chunk(stack);
    if (site->kind != KIND_MMAP && site->kind != KIND_THREAD && site->kind != KIND_HEAP)
        return false;
    bool internal = false;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        // Java code asked for it. Generated code has no address either, but it has no name.
        if (site->kind == KIND_HEAP && frame->address == UNKNOWN && frame->function)
            return false;
        if (frame->function && strstr(frame->function, "Unsafe") &&
            strstr(frame->function, "llocateMemory"))
            return false;
        if (site->kind == KIND_THREAD && !frame->module) // Java code started it.
            return false;
        if ((!internal || i <= JNI_COPY_DEPTH) &&
            (frame->role == FRAME_PROGRAM || frame->role == FRAME_LIBRARY))
            return false;
        internal |= frame->role == FRAME_RUNTIME && frame->runtime->claims == java_claims;
    }
    return internal;
}

// Only a collection unmaps a MappedByteBuffer. Lucene unmaps its own when they are closed.
static bool is_mapped_buffer(const struct stack *stack)
{
    bool maps = false;
    for (size_t i = 0; i < stack->depth && stack->frames[i]->role != FRAME_PROGRAM; i++) {
        const char *function = stack->frames[i]->function ?: "";
        if (g_str_has_prefix(function, "org.apache.lucene."))
            return false;
        maps |= g_str_has_prefix(function, "sun.nio.ch.FileChannelImpl.map");
    }
    return maps;
}

// Whether a fair share of its handles outlived a collection of the old generation.
static bool has_survivors(const struct site *site)
{
    enum { PARTS = 8 };
    uint32_t cleaned_at = java_cleaned_at(site->process);
    g_autoptr(GArray) cohorts = site_cohorts(site);
    int64_t survivors = 0;
    for (guint i = 0; i < cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(cohorts, struct cohort, i);
        uint32_t span = 1U << span_level(cohort->birth, site->process->tick, SPAN_COHORT_DETAIL);
        survivors += cohort->birth + span < cleaned_at ? cohort->live : 0;
    }
    return survivors * PARTS > site->live;
}

enum provenance java_provenance(const struct site *site, const struct stack *head)
{
    if (site->kind == KIND_MMAP && is_mapped_buffer(head) && !has_survivors(site))
        return CODE_COLLECTOR;
    return is_jvm_internal(site, head) ? CODE_RUNTIME : CODE_OWN;
}
