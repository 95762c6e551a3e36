#include "runtimes/jvm/library/fields.h"

#include <stdio.h>
#include <string.h>

enum { MOST_CLASSES = 64, MOST_INTERFACES = 256 };

// It ends at a field that has this number or this name, and then has both.
struct search {
    int32_t number;
    const char *wanted;
    char name[CLASS_NAME_BYTES];
};

struct ancestry {
    jclass classes[MOST_CLASSES]; // Object is last.
    size_t class_count;
    jclass interfaces[MOST_INTERFACES];
    size_t interface_count;
};

static bool add_interfaces(JNIEnv *env, struct ancestry *ancestry, jclass class)
{
    JVMTI_OWNED jclass *direct = NULL;
    jint count = 0;
    if (!JVMTI(GetImplementedInterfaces, class, &count, &direct))
        return false;
    for (jint i = 0; i < count; i++) {
        size_t known = 0;
        while (known < ancestry->interface_count &&
               !JNI(IsSameObject, ancestry->interfaces[known], direct[i]))
            known++;
        if (known == MOST_INTERFACES)
            return false;
        if (known == ancestry->interface_count)
            ancestry->interfaces[ancestry->interface_count++] = direct[i];
    }
    return true;
}

static bool trace(JNIEnv *env, struct ancestry *ancestry, jclass class)
{
    for (; class; class = JNI(GetSuperclass, class)) {
        if (ancestry->class_count == MOST_CLASSES || !add_interfaces(env, ancestry, class))
            return false;
        ancestry->classes[ancestry->class_count++] = class;
    }
    for (size_t i = 0; i < ancestry->interface_count; i++)
        if (!add_interfaces(env, ancestry, ancestry->interfaces[i]))
            return false;
    return true;
}

// `number` counts the fields that are passed. With no search, all are.
static bool search_class(jclass class, int32_t *number, struct search *search)
{
    JVMTI_OWNED jfieldID *fields = NULL;
    jint count = 0;
    if (!JVMTI(GetClassFields, class, &count, &fields))
        return false;
    for (jint i = 0; i < count; i++, ++*number) {
        JVMTI_OWNED char *name = NULL;
        if (search && (search->wanted || *number == search->number) &&
            JVMTI(GetFieldName, class, fields[i], &name, NULL, NULL) &&
            (!search->wanted || strcmp(name, search->wanted) == 0)) {
            search->number = *number;
            snprintf(search->name, sizeof search->name, "%s", name);
            return true;
        }
    }
    return false;
}

static jclass run(JNIEnv *env, jclass class, struct search *search)
{
    if (JNI(PushLocalFrame, 4 * MOST_INTERFACES) != JNI_OK) {
        jvm_clear_exception(env);
        return NULL;
    }
    struct ancestry ancestry = {0};
    jclass declarer = NULL;
    int32_t number = 0;
    if (trace(env, &ancestry, class)) {
        for (size_t i = 0; i < ancestry.interface_count; i++)
            search_class(ancestry.interfaces[i], &number, NULL);
        for (size_t i = ancestry.class_count; !declarer && i-- > 0;)
            if (search_class(ancestry.classes[i], &number, search))
                declarer = ancestry.classes[i];
    }
    return JNI(PopLocalFrame, declarer);
}

int32_t fields_find(JNIEnv *env, jclass class, const char *name)
{
    struct search search = {-1, name};
    JNI(DeleteLocalRef, run(env, class, &search));
    return search.number;
}

jclass fields_name(JNIEnv *env, jclass class, int32_t number, char name[CLASS_NAME_BYTES])
{
    struct search search = {number, NULL, "?"};
    jclass declarer = run(env, class, &search);
    memcpy(name, search.name, sizeof search.name);
    return declarer;
}
