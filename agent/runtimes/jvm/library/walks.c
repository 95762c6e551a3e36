#include "runtimes/jvm/library/walks.h"

#include "runtimes/jvm/library/holders.h"

#include <stdlib.h>

enum {
    MS = 1000000,
    UNASKED_MS = 700, // The rest of a second is for a machine that is busy.
    BRIEF_MS = 300,   // The service may well be healthy.
    LEAST_MS = 100,
    ASKED_MS = 10000, // Less than a cluster waits for a silent node.
    SLOW_THREAD_MS = 250,
    MOST_TRIES = 3,
    REST_MS = 1000, // So that two long pauses do not make one.
    NEARLY_FULL_PERCENT = 70,
    LEAST_AT_EXIT_BYTES = 1 << 20,
    MOST_AT_EXIT_BYTES = 256 << 20,
    LOCAL_REFERENCES = 60000, // Only -Xcheck:jni counts them.
    // Before JDK 19 a walk marks headers, and then passes over the whole heap to mend them. That
    // cannot be cut short. Since then it has a bit for each word instead.
    FIRST_JDK_WITH_BITMAP = 19,
    MENDING_NS_PER_OBJECT = 15,
    CONCURRENT_MENDING_NS_PER_OBJECT = 100,
    BYTES_PER_YOUNG_OBJECT = 32,
    HEAP_BYTES_PER_BITMAP_BYTE = 64,
};

static jobject runtime;
static jmethodID total_memory;
static jmethodID free_memory;
static bool mends_headers;
static uint32_t serial;
static bool has_walked_unasked;
static unsigned tries;
static int64_t rested_at_ns;

void walks_start(JNIEnv *env)
{
    jint version = 0;
    jclass class = JNI(FindClass, "java/lang/Runtime");
    if (jvm_clear_exception(env) || !JVMTI(GetVersionNumber, &version))
        return;
    mends_headers =
        (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < FIRST_JDK_WITH_BITMAP;
    total_memory = JNI(GetMethodID, class, "totalMemory", "()J");
    free_memory = JNI(GetMethodID, class, "freeMemory", "()J");
    jobject current = JNI(CallStaticObjectMethod, class,
                          JNI(GetStaticMethodID, class, "getRuntime", "()Ljava/lang/Runtime;"));
    runtime = jvm_clear_exception(env) ? NULL : JNI(NewGlobalRef, current);
    jvm_shared()->walks.is_possible = runtime != NULL;
}

static int64_t ask_runtime(JNIEnv *env, jmethodID method)
{
    jlong bytes = JNI(CallLongMethod, runtime, method);
    return jvm_clear_exception(env) ? 0 : bytes;
}

static int64_t mending_ns(int64_t used_bytes, const struct survival *survival)
{
    int64_t young_bytes = used_bytes - (int64_t)survival->bytes;
    int64_t objects =
        (int64_t)survival->count + (young_bytes > 0 ? young_bytes / BYTES_PER_YOUNG_OBJECT : 0);
    return objects * mends_headers *
           (hotspot->collects_concurrently ? CONCURRENT_MENDING_NS_PER_OBJECT
                                           : MENDING_NS_PER_OBJECT);
}

// A thread in a long compiled loop keeps all others waiting at a safepoint. Asking each where it is
// stops only that one, and shows how long it takes.
static bool threads_stop_promptly(void)
{
    JVMTI_OWNED jthread *threads = NULL;
    jint count = 0;
    if (!JVMTI(GetAllThreads, &count, &threads))
        return false;
    for (jint i = 0; i < count; i++) {
        int64_t began_ns = jvm_now_ns();
        jmethodID method = NULL;
        jlocation location = 0;
        (*jvmti)->GetFrameLocation(jvmti, threads[i], 0, &method, &location);
        int64_t resumed_ns = objects_last_pause_end_ns();
        if (jvm_now_ns() - (resumed_ns > began_ns ? resumed_ns : began_ns) >
            (int64_t)SLOW_THREAD_MS * MS)
            return false;
    }
    return true;
}

static void walk_and_publish(JNIEnv *env, const struct survival *survival,
                             struct ledger_walked *walked)
{
    int64_t committed_bytes = ask_runtime(env, total_memory);
    int64_t used_bytes = committed_bytes - ask_runtime(env, free_memory);
    int64_t allowance_ns = walked->cause == WALK_ASKED ? (int64_t)ASKED_MS * MS : INT64_MAX;
    if (walked->cause >= WALK_NEARLY_FULL) {
        int64_t most_ms = walked->cause == WALK_GROWN ? BRIEF_MS : UNASKED_MS;
        allowance_ns = most_ms * MS - mending_ns(used_bytes, survival);
        walked->outcome = WALK_TOO_SLOW;
        if (allowance_ns < (int64_t)LEAST_MS * MS || !threads_stop_promptly())
            return;
    }
    uint64_t spare_bytes = jvm_shared()->walks.spare_bytes;
    uint64_t marks_bytes = (uint64_t)committed_bytes / HEAP_BYTES_PER_BITMAP_BYTE;
    struct samples samples = objects_list_samples();
    struct graph graph = {0};
    walked->outcome = WALK_NO_MEMORY;
    if (samples.list && spare_bytes > marks_bytes &&
        graph_open(env, &graph, &samples, spare_bytes - marks_bytes)) {
        graph_walk(&graph, allowance_ns);
        rested_at_ns = graph.pause_ns > (int64_t)SLOW_THREAD_MS * MS
                           ? jvm_now_ns() + (int64_t)REST_MS * MS
                           : 0;
        walked->outcome = graph.is_whole ? WALK_WHOLE : WALK_CUT_SHORT;
        walked->pause_us = (uint64_t)graph.pause_ns / 1000;
        walked->sites = holders_publish(env, &graph, &samples, walked->record.id);
    }
    graph_close(env, &graph);
    free(samples.list);
}

static enum walk_outcome walk(JNIEnv *env, enum walk_cause cause, const struct survival *survival)
{
    struct ledger_walked walked = {
        {RECORD_WALKED, sizeof walked, ++serial}, .cause = cause, .outcome = WALK_NO_MEMORY};
    if (JNI(PushLocalFrame, LOCAL_REFERENCES) == JNI_OK) {
        walk_and_publish(env, survival, &walked);
        JNI(PopLocalFrame, NULL);
    }
    jvm_clear_exception(env);
    bridge->publish(&walked.record, "");
    return walked.outcome;
}

static bool is_due(enum walk_cause cause, const struct survival *survival)
{
    if (!(jvm_shared()->walks.permitted >> cause & 1) || jvm_now_ns() < rested_at_ns)
        return false;
    if (cause == WALK_EXIT)
        return survival->bytes >= LEAST_AT_EXIT_BYTES && survival->bytes <= MOST_AT_EXIT_BYTES;
    return !has_walked_unasked &&
           (cause == WALK_EXHAUSTED ||
            survival->bytes >= hotspot->max_heap_bytes / 100 * NEARLY_FULL_PERCENT);
}

void walks_consider(JNIEnv *env, enum walk_cause cause, const struct survival *survival)
{
    struct ledger_walks *walks = &jvm_shared()->walks;
    uint32_t asked = walks->asked;
    if (!runtime || (*env)->ExceptionCheck(env))
        return;
    if (asked != walks->answered) {
        enum walk_cause wanted = walks->asked_cause;
        if (wanted != WALK_GROWN)
            walk(env, wanted == WALK_ASKED ? WALK_ASKED : WALK_ASKED_TO_FINISH, survival);
        else if (!has_walked_unasked && jvm_now_ns() >= rested_at_ns)
            walk(env, WALK_GROWN, survival);
        walks->answered = asked;
    } else if (is_due(cause, survival)) {
        has_walked_unasked = walk(env, cause, survival) <= WALK_CUT_SHORT || ++tries >= MOST_TRIES;
    }
}
