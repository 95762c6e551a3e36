#include "runtimes/jvm/library/paths.h"

#include "runtimes/jvm/library/classes.h"

#include <pthread.h>
#include <string.h>

enum { ACCESS_STATIC = 8 };

static struct known_field search(JNIEnv *env, jobject object, const char *name, size_t length)
{
    for (jclass class = JNI(GetObjectClass, object); class; class = JNI(GetSuperclass, class)) {
        JVMTI_OWNED jfieldID *fields = NULL;
        jint count = 0;
        for (jint i = JVMTI(GetClassFields, class, &count, &fields) ? 0 : count; i < count; i++) {
            JVMTI_OWNED char *own = NULL;
            JVMTI_OWNED char *signature = NULL;
            jint access = 0;
            if (JVMTI(GetFieldName, class, fields[i], &own, &signature, NULL) &&
                strlen(own) == length && memcmp(own, name, length) == 0 &&
                JVMTI(GetFieldModifiers, class, fields[i], &access) && !(access & ACCESS_STATIC))
                return (struct known_field){name, fields[i], *signature};
        }
    }
    return (struct known_field){name};
}

static struct known_field field_of(JNIEnv *env, jobject object, const char *name, size_t length)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct class_facts *facts = (struct class_facts *)classes_facts_of(env, object);
    for (size_t i = 0, count = facts->field_count; i < count; i++)
        if (facts->fields[i].name == name)
            return facts->fields[i];
    struct known_field field = search(env, object, name, length);
    pthread_mutex_lock(&lock);
    if (*facts->name && facts->field_count < MAX_KNOWN_FIELDS) {
        facts->fields[facts->field_count] = field;
        facts->field_count++;
    }
    pthread_mutex_unlock(&lock);
    return field;
}

// Stops at the end of the path, or at a field that holds no object, which it leaves in `last`.
static jobject walk(JNIEnv *env, const struct call_objects *objects, const char *path,
                    struct known_field *last)
{
    jobject object = *path == 't'   ? objects->self
                     : *path == 'a' ? objects->argument
                                    : objects->result;
    *last = (struct known_field){.type = 'L'};
    for (path += strcspn(path, ".|"); object && *path == '.' && last->type == 'L';) {
        size_t length = strcspn(++path, ".|");
        *last = field_of(env, object, path, length);
        if (last->type == 'L')
            object = JNI(GetObjectField, object, last->id);
        path += length;
    }
    return *path == '.' ? NULL : object;
}

jobject paths_object(JNIEnv *env, const struct call_objects *objects, const char *path)
{
    while (path) {
        struct known_field last;
        jobject object = walk(env, objects, path, &last);
        if (object && last.type == 'L')
            return object;
        path = strchr(path, '|');
        path = path ? path + 1 : NULL;
    }
    return NULL;
}

jlong paths_number(JNIEnv *env, const struct call_objects *objects, const char *path)
{
    struct known_field last;
    jobject object = walk(env, objects, path, &last);
    if (object && last.type == 'J')
        return JNI(GetLongField, object, last.id);
    return object && last.type == 'I' ? JNI(GetIntField, object, last.id) : -1;
}
