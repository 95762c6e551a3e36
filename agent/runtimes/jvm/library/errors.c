#include "runtimes/jvm/library/errors.h"

#include "runtimes/jvm/exhaustion.h"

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

bool errors_poll(JNIEnv *env)
{
    bool of_heap = false;
    for (jobject *spare = spares; spare < spares + MOST_SPARES; spare++) {
        jstring message = *spare ? JNI(GetObjectField, *spare, message_field) : NULL;
        const char *text = message ? JNI(GetStringUTFChars, message, NULL) : NULL;
        if (!text)
            continue;
        exhaustion_note(&jvm_shared()->exhaustion, text, strlen(text));
        of_heap |= strstr(text, "heap") || strstr(text, "GC overhead");
        JNI(ReleaseStringUTFChars, message, text);
        JNI(DeleteLocalRef, message);
        JNI(DeleteGlobalRef, *spare);
        *spare = NULL;
    }
    return of_heap;
}
