#include "runtimes/jvm/library/errors.h"

#include "runtimes/jvm/exhaustion.h"

#include <fnmatch.h>

#define METASPACE "Metaspace"
#define CLASS_SPACE "Compressed class space"

enum { MOST_SPARES = 8, ERROR_TAG = -1 };

static jobject spares[MOST_SPARES];
static jfieldID message_field;

static jint JNICALL tag_error(jlong class_tag, jlong bytes, jlong *tag, jint length, void *context)
{
    (void)class_tag, (void)bytes, (void)length, (void)context;
    *tag = ERROR_TAG;
    return 0;
}

void errors_start(JNIEnv *env)
{
    static const jvmtiHeapCallbacks callbacks = {.heap_iteration_callback = tag_error};
    if (*hotspot->collections > 0) // It has long been running, so its heap may take long to search.
        return;
    jclass class = JNI(FindClass, "java/lang/OutOfMemoryError");
    if (jvm_clear_exception(env))
        return;
    message_field = JNI(GetFieldID, class, "detailMessage", "Ljava/lang/String;");
    JVMTI_OWNED jobject *errors = NULL;
    jint count = 0;
    if (jvm_clear_exception(env) || !JVMTI(IterateThroughHeap, 0, class, &callbacks, NULL) ||
        !JVMTI(GetObjectsWithTags, 1, &(jlong){ERROR_TAG}, &count, &errors, NULL))
        return;
    for (jint i = 0, kept = 0; i < count; i++) {
        (*jvmti)->SetTag(jvmti, errors[i], 0);
        jobject message = JNI(GetObjectField, errors[i], message_field);
        if (!message && kept < MOST_SPARES)
            spares[kept++] = JNI(NewGlobalRef, errors[i]);
        JNI(DeleteLocalRef, message);
        JNI(DeleteLocalRef, errors[i]);
    }
}

struct uses {
    int metaspace;
    int class_space;
    bool of_heap;
    bool any_left;
};

static void note_grave(const char *kind, int times)
{
    for (; times > 0; times--)
        exhaustion_note(&jvm_shared()->exhaustion, kind, strlen(kind), true);
}

// Notes those that were used, but only counts those for metaspace.
static void take_used(JNIEnv *env, struct uses *uses)
{
    uses->any_left = false;
    for (jobject *spare = spares; spare < spares + MOST_SPARES; spare++) {
        jstring message = *spare ? JNI(GetObjectField, *spare, message_field) : NULL;
        const char *text = message ? JNI(GetStringUTFChars, message, NULL) : NULL;
        uses->any_left |= *spare && !text;
        if (!text)
            continue;
        if (strcmp(text, METASPACE) == 0)
            uses->metaspace++;
        else if (strcmp(text, CLASS_SPACE) == 0)
            uses->class_space++;
        else
            note_grave(text, 1);
        uses->of_heap |= strstr(text, "heap") || strstr(text, "GC overhead");
        JNI(ReleaseStringUTFChars, message, text);
        JNI(DeleteLocalRef, message);
        JNI(DeleteGlobalRef, *spare);
        *spare = NULL;
    }
}

// Whenever JDK 17 throws an OutOfMemoryError, it uses up one of each kind for metaspace, just to
// compare it with them. So only the excess of either kind is real, unless the spares ran out
// midway.
bool errors_poll(JNIEnv *env)
{
    static const struct timespec moment = {.tv_nsec = 50000000};
    struct uses uses = {0};
    take_used(env, &uses);
    if (uses.metaspace + uses.class_space > 0 && uses.any_left) {
        nanosleep(&moment, NULL);
        take_used(env, &uses);
    }
    if (uses.any_left || jvm_shared()->exhaustion.count == 0) {
        note_grave(METASPACE, uses.metaspace - uses.class_space);
        note_grave(CLASS_SPACE, uses.class_space - uses.metaspace);
    }
    return uses.of_heap;
}

// Libraries also make errors that they never throw, and the JDK some that it recovers from.
void errors_note_made(JNIEnv *env, jstring message)
{
    static const struct {
        const char *pattern;
        const char *kind;
    } kinds[] = {
        {"unable to create *native thread*", "unable to create native thread"},
        {"Cannot reserve * direct buffer memory*", "Direct buffer memory"},
        {"Direct buffer memory", "Direct buffer memory"},
        {"failed to allocate * of direct memory*", "Direct buffer memory"}, // Netty's own limit.
        {"Unable to allocate * bytes", "native memory"},
        {"Required *length * too large", "Requested array size exceeds VM limit"},
        {"Required length exceeds implementation limit", "Requested array size exceeds VM limit"},
    };
    enum { MOST_CHARS = 100 };
    char text[3 * MOST_CHARS + 1] = "";
    jsize length = JNI(GetStringLength, message);
    JNI(GetStringUTFRegion, message, 0, length < MOST_CHARS ? length : MOST_CHARS, text);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (fnmatch(kinds[i].pattern, text, 0) == 0)
            exhaustion_note(&jvm_shared()->exhaustion, kinds[i].kind, strlen(kinds[i].kind), false);
}
