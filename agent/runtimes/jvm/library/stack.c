#include "runtimes/jvm/library/stack.h"

#include "runtimes/jvm/library/classes.h"
#include "runtimes/jvm/library/fingerprint.h"
#include "runtimes/jvm/library/labels.h"
#include "runtimes/jvm/library/probes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUCKET_BITS = 14,
    MEMO_BITS = 9,
    MAX_PLACES = 1 << 19, // Only a program that generates classes without end gets this far.
    THREAD_IN_NATIVE = 4, // HotSpot's number for the one state in which JVMTI may be called.
    FIRST_LINE_KEY = -2,  // A native method's location is -1.
};

// A place in a method: a bytecode's index or, counting down from FIRST_LINE_KEY, a line, which
// gives all of its bytecodes one frame. Places are never freed, and are read without a lock.
struct place {
    struct place *next;
    jmethodID method;
    jlocation key;
    uint32_t frame;
    uint32_t vendor;
    bool is_rewritten;         // Its class is,
    unsigned types;            // and then these are the class's jdbc_types.
    const struct probe *probe; // The method's own, or NULL.
};

// A stack that was read lately. A thread that finds it busy does without.
struct memo {
    atomic_flag is_busy;
    uint32_t vendor;
    uint64_t key;
    struct java_stack stack;
};

static struct memo memos[1 << MEMO_BITS];
static _Atomic(struct place *) buckets[1 << BUCKET_BITS];
static atomic_uint place_count;
static struct place unknown_place;
static ptrdiff_t state_from_env;

static _Atomic(struct place *) *bucket_of(jmethodID method, jlocation key)
{
    uint64_t hash = ((uintptr_t)method + ((uint64_t)key << 40)) * 0x9e3779b97f4a7c15;
    return &buckets[hash >> (64 - BUCKET_BITS)];
}

static const struct place *find_place(jmethodID method, jlocation key)
{
    const struct place *place = *bucket_of(method, key);
    while (place && (place->method != method || place->key != key))
        place = place->next;
    return place;
}

// Of two threads that add the same place, both may succeed.
static const struct place *add_place(struct place facts, jlocation key)
{
    struct place *place = facts.frame ? malloc(sizeof *place) : NULL;
    if (!place)
        return &unknown_place;
    if (++place_count == MAX_PLACES)
        WARN("Some Java frames have no names, because the program has run too many methods");
    _Atomic(struct place *) *bucket = bucket_of(facts.method, key);
    *place = facts;
    place->key = key;
    place->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &place->next, place)) {
    }
    return place;
}

static jint line_at(jmethodID method, jlocation location)
{
    JVMTI_OWNED jvmtiLineNumberEntry *table = NULL;
    jint count = 0;
    jvmtiLineNumberEntry best = {-1, 0};
    if (JVMTI(GetLineNumberTable, method, &count, &table))
        for (jint i = 0; i < count; i++)
            if (table[i].start_location <= location &&
                table[i].start_location > best.start_location)
                best = table[i];
    return best.line_number;
}

static struct place describe(JNIEnv *env, jmethodID method, jint line)
{
    struct place place = {.method = method};
    JVMTI_OWNED char *name = NULL;
    JVMTI_OWNED char *descriptor = NULL;
    JVMTI_OWNED char *file = NULL;
    jclass class = NULL;
    if (!JVMTI(GetMethodName, method, &name, &descriptor, NULL) ||
        !JVMTI(GetMethodDeclaringClass, method, &class))
        return place;
    char class_name[CLASS_NAME_BYTES];
    char function[2 * CLASS_NAME_BYTES];
    jvm_class_name(class, class_name);
    snprintf(function, sizeof function, "%s.%s", class_name, name);
    labels_to_utf8(function);
    place.frame = bridge->add_frame(function, JVMTI(GetSourceFileName, class, &file) ? file : "",
                                    (uint32_t)line);
    place.vendor = classes_vendor(class_name);
    place.is_rewritten = probes_placed_in(class_name) != 0;
    if (place.is_rewritten) {
        place.types = classes_jdbc_types(env, class);
        place.probe = probes_find(class_name, name, descriptor);
    }
    JNI(DeleteLocalRef, class);
    return place;
}

static const struct place *place_of(JNIEnv *env, jvmtiFrameInfo frame)
{
    const struct place *place = find_place(frame.method, frame.location);
    if (place || place_count >= MAX_PLACES)
        return place ? place : &unknown_place;
    jint line = line_at(frame.method, frame.location);
    place = find_place(frame.method, FIRST_LINE_KEY - line);
    if (!place)
        place = add_place(describe(env, frame.method, line), FIRST_LINE_KEY - line);
    return place == &unknown_place ? place : add_place(*place, frame.location);
}

uint32_t stack_frame_at(JNIEnv *env, jmethodID method, jlocation location)
{
    return place_of(env, (jvmtiFrameInfo){method, location})->frame;
}

static uint32_t read_thread(JNIEnv *env, jthread thread, enum kind kind, int skipped, int depth,
                            struct java_stack *stack)
{
    jvmtiFrameInfo frames[LEDGER_MAX_DEPTH];
    jint count = 0;
    if (depth == 0 || !JVMTI(GetStackTrace, thread, skipped, depth, frames, &count))
        count = 0;
    *stack = (struct java_stack){.calls.truncated = count > 0 && count == depth};
    uint32_t vendor = 0;
    const struct place *innermost = NULL;
    for (jint i = 0; i < count; i++) {
        const struct place *place = place_of(env, frames[i]);
        innermost = innermost ? innermost : place;
        // A program's own helper may have the name of a driver's method, and a driver's base class
        // may implement no interface.
        bool in_driver =
            place->is_rewritten &&
            (place->types || i == 0 || (place->vendor && place->vendor == innermost->vendor));
        stack->in_driver |= in_driver;
        // Overloads, pools and proxies call one another. The outermost is what the program called.
        if (in_driver && place->probe && place->probe->makes & 1U << kind) {
            stack->calls.acquirer = place->probe->method;
            stack->calls.depth = 0;
            continue;
        }
        if (stack->calls.depth == 0)
            vendor = place->vendor;
        stack->calls.frames[stack->calls.depth++] = place->frame;
    }
    return vendor;
}

uint32_t stack_read_within(JNIEnv *env, enum kind kind, int skipped, int (*depth_if_new)(void),
                           struct java_stack *stack)
{
    uint64_t fingerprint = fingerprint_of_stack(env);
    uint64_t key = jvm_mix(fingerprint + (uint64_t)skipped * KIND_COUNT + kind);
    struct memo *memo = fingerprint ? &memos[key >> (64 - MEMO_BITS)] : NULL;
    if (memo && atomic_flag_test_and_set_explicit(&memo->is_busy, memory_order_acquire))
        memo = NULL;
    uint32_t vendor = 0;
    if (memo && memo->key == key) {
        *stack = memo->stack;
        vendor = memo->vendor;
    } else {
        int depth = depth_if_new ? depth_if_new() : LEDGER_MAX_DEPTH;
        vendor = read_thread(env, NULL, kind, skipped, depth, stack);
        if (memo && depth == LEDGER_MAX_DEPTH && stack->calls.depth > 0) {
            memo->stack = *stack;
            memo->vendor = vendor;
            memo->key = key;
        }
    }
    if (memo)
        atomic_flag_clear_explicit(&memo->is_busy, memory_order_release);
    return vendor;
}

uint32_t stack_read(JNIEnv *env, enum kind kind, int skipped, struct java_stack *stack)
{
    return stack_read_within(env, kind, skipped, NULL, stack);
}

void stack_read_of(JNIEnv *env, jthread thread, struct java_stack *stack)
{
    read_thread(env, thread, KIND_NONE, 0, LEDGER_MAX_DEPTH, stack);
}

static bool is_in_native(JNIEnv *env)
{
    return *(const volatile int *)((const char *)env + state_from_env) == THREAD_IN_NATIVE;
}

bool stack_read_in_native_call(enum kind kind, struct java_stack *stack)
{
    // A block may be allocated while an array is pinned, where -Xcheck:jni reports any JNI call.
    if (kind == KIND_HEAP && hotspot->checks_jni)
        return false;
    JNIEnv *env = NULL;
    if ((*jvm)->GetEnv(jvm, (void **)&env, JNI_VERSION_1_8) != JNI_OK || !is_in_native(env))
        return false;
    bridge->begin();
    stack_read(env, kind, 0, stack);
    bridge->end();
    return stack->calls.depth > 0;
}

// A thread's JNIEnv is a member of HotSpot's record of it, whose address is in Thread.eetop.
bool stack_start(JNIEnv *env)
{
    unknown_place.frame = bridge->add_frame("java.[unnamed method]", "", 0);
    jthread thread = NULL;
    if (hotspot->thread_state_offset < 0 || !JVMTI(GetCurrentThread, &thread))
        return false;
    jfieldID field = JNI(GetFieldID, JNI(GetObjectClass, thread), "eetop", "J");
    if (jvm_clear_exception(env))
        return false;
    enum { MAX_RECORD_BYTES = 1 << 14 };
    uintptr_t env_offset = (uintptr_t)env - (uintptr_t)JNI(GetLongField, thread, field);
    state_from_env = hotspot->thread_state_offset - (ptrdiff_t)env_offset;
    if (env_offset >= MAX_RECORD_BYTES || !is_in_native(env))
        return false;
    fingerprint_start(-(ptrdiff_t)env_offset);
    return true;
}
