#include "runtimes/jvm/library/rationing.h"

#include <string.h>

enum {
    RATIONS = 4096,    // Stacks share them by hash.
    HEAP_SHARE = 1024, // Of -Xmx: what a stack may have sampled before any is dropped.
    HEAP_SHARE_OF_ALL = 32,
    LEAST_BYTES = 1024, // What a sample costs outside the heap.
    STATIC_MODIFIER = 8,
};

static struct ration {
    _Atomic uint64_t offered_bytes; // Since the last major collection.
    _Atomic uint64_t survived_bytes;
} rations[RATIONS];
static _Atomic uint64_t taken_bytes; // By stacks that have had no survivor, likewise.

static bool declares_reference(jclass class)
{
    JVMTI_OWNED jfieldID *fields = NULL;
    jint count = 0;
    if (!JVMTI(GetClassFields, class, &count, &fields))
        return true;
    for (jint i = 0; i < count; i++) {
        JVMTI_OWNED char *type = NULL;
        jint modifiers = 0;
        if (!JVMTI(GetFieldModifiers, class, fields[i], &modifiers) ||
            (!(modifiers & STATIC_MODIFIER) &&
             (!JVMTI(GetFieldName, class, fields[i], NULL, &type, NULL) || type[1])))
            return true;
    }
    return false;
}

bool rationing_admits_class(JNIEnv *env, jclass class, const char *name)
{
    JVMTI_OWNED char *signature = NULL;
    if (strchr(name, '['))
        return JVMTI(GetClassSignature, class, &signature, NULL) && !signature[2];
    for (class = JNI(NewLocalRef, class); class && !declares_reference(class);) {
        jclass superclass = JNI(GetSuperclass, class);
        JNI(DeleteLocalRef, class);
        class = superclass;
    }
    return !class;
}

static struct ration *ration_of(const struct runtime_stack *stack)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < stack->depth; i++)
        hash = jvm_mix(hash + stack->frames[i]);
    return &rations[hash % RATIONS];
}

// The chance falls as the offers mount, so what is taken grows only as their logarithm.
double rationing_weigh(const struct runtime_stack *stack, uint64_t bytes)
{
    struct ration *ration = ration_of(stack);
    bytes += LEAST_BYTES;
    uint64_t offered = atomic_fetch_add(&ration->offered_bytes, bytes) + bytes;
    uint64_t survived = ration->survived_bytes;
    uint64_t heap = hotspot->max_heap_bytes;
    uint64_t share = heap / HEAP_SHARE >> (taken_bytes / (heap / HEAP_SHARE_OF_ALL) & 63);
    uint64_t allowed = share + survived;
    if (jvm_mix(jvm_mix(offered) + (uint64_t)jvm_now_ns()) % offered >= allowed)
        return 0;
    taken_bytes += survived ? 0 : bytes;
    return offered > allowed ? (double)offered / (double)allowed : 1;
}

void rationing_note_survivor(const struct runtime_stack *stack, uint64_t bytes)
{
    struct ration *ration = ration_of(stack);
    if (ration->survived_bytes < hotspot->max_heap_bytes / HEAP_SHARE_OF_ALL)
        ration->survived_bytes += bytes + LEAST_BYTES;
}

void rationing_renew(void)
{
    for (size_t i = 0; i < RATIONS; i++)
        rations[i].offered_bytes = 0;
    taken_bytes = 0;
}
