#include "runtimes/jvm/library/garbage.h"

#include "runtimes/jvm/library/classes.h"
#include "runtimes/jvm/library/slots.h"

#include <string.h>

// A search pauses the JVM, so it is for small heaps, and is followed by a far longer rest.
enum { LEAST_NEW_BYTES = 2 << 20, NEW_SHARE = 4, MOST_HEAP_BYTES = 64 << 20, REST = 100 };
enum { LEAST_OLD_LEASES = 3, SECOND_NS = 1000000000 };

static _Atomic uint64_t new_bytes;

bool garbage_note_buffer(uint64_t bytes)
{
    return atomic_fetch_add(&new_bytes, bytes) + bytes >= LEAST_NEW_BYTES;
}

static jlong ask_runtime(JNIEnv *env, jclass class, jobject runtime, const char *method)
{
    jmethodID getter = JNI(GetMethodID, class, method, "()J");
    jlong bytes = jvm_clear_exception(env) ? 0 : JNI(CallLongMethod, runtime, getter);
    return jvm_clear_exception(env) ? 0 : bytes;
}

static bool heap_is_small(JNIEnv *env)
{
    jclass class = JNI(FindClass, "java/lang/Runtime");
    if (jvm_clear_exception(env))
        return false;
    jfieldID field = JNI(GetStaticFieldID, class, "currentRuntime", "Ljava/lang/Runtime;");
    if (jvm_clear_exception(env))
        return false;
    jobject runtime = JNI(GetStaticObjectField, class, field);
    jlong total = ask_runtime(env, class, runtime, "totalMemory");
    return total > 0 && total - ask_runtime(env, class, runtime, "freeMemory") <= MOST_HEAP_BYTES;
}

// Every buffer is referred to by its cleaner, which does not keep it.
// NOLINTBEGIN(readability-non-const-parameter): JVMTI gives the parameters.
static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong bytes, jlong *tag,
                                 jlong *referrer_tag, jint length, void *context)
{
    (void)kind, (void)info, (void)class_tag, (void)bytes, (void)referrer_tag, (void)length;
    (void)context;
    const struct class_facts *referrer = (const struct class_facts *)referrer_class_tag;
    if (*tag & 1 && !(referrer && strcmp(referrer->name, "jdk.internal.ref.Cleaner") == 0))
        slots_reached(*tag);
    return JVMTI_VISIT_OBJECTS;
}
// NOLINTEND(readability-non-const-parameter)

// A healthy program may always have old leases, so searches for their sake get ever rarer.
static bool leases_want_search(int64_t now_ns)
{
    static uint32_t unsearched;
    static int64_t due_ns;
    static int64_t rest_ns = SECOND_NS;
    unsearched += slots_count_old_leases();
    if (unsearched < LEAST_OLD_LEASES || now_ns < due_ns)
        return false;
    unsearched = 0;
    rest_ns *= 4;
    due_ns = now_ns + rest_ns;
    return true;
}

void garbage_look(JNIEnv *env)
{
    static uint64_t held_bytes;
    static int64_t due_ns;
    int64_t began_ns = jvm_now_ns();
    if (began_ns < due_ns || !(jvm_shared()->walks.permitted >> WALK_EXHAUSTED & 1))
        return;
    due_ns = began_ns + SECOND_NS;
    bool buffers_grew = new_bytes >= LEAST_NEW_BYTES && new_bytes >= held_bytes / NEW_SHARE;
    if (!(leases_want_search(began_ns) || buffers_grew) || !heap_is_small(env))
        return;
    new_bytes = 0;
    slots_begin_search();
    if (JVMTI(FollowReferences, JVMTI_HEAP_FILTER_UNTAGGED, NULL, NULL,
              &(jvmtiHeapCallbacks){.heap_reference_callback = on_reference}, NULL))
        held_bytes = slots_end_search();
    due_ns += REST * (jvm_now_ns() - began_ns);
}
