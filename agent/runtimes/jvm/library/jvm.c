#include "runtimes/jvm/library/jvm.h"

#include "runtimes/jvm/library/jdbc.h"
#include "runtimes/jvm/library/objects.h"
#include "runtimes/jvm/library/probes.h"
#include "runtimes/jvm/library/stack.h"

#include <stdio.h>
#include <string.h>

const struct services *bridge;
const struct hotspot_facts *hotspot;
JavaVM *jvm;
jvmtiEnv *jvmti;

static const char *primitive_name(char code)
{
    static const char codes[] = "ZBCSIJFD";
    static const char *const names[] = {"boolean", "byte", "char",  "short",
                                        "int",     "long", "float", "double"};
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? names[found - codes] : "";
}

char *jvm_dot_name(char *name)
{
    for (; *name; name++)
        if (*name == '/')
            *name = '.';
    return name;
}

void jvm_class_name(jclass class, char name[CLASS_NAME_BYTES])
{
    JVMTI_OWNED char *signature = NULL;
    *name = '\0';
    if (!JVMTI(GetClassSignature, class, &signature, NULL))
        return;
    size_t dimensions = strspn(signature, "[");
    const char *element = signature + dimensions;
    element = *element == 'L' ? element + 1 : primitive_name(*element);
    // A hidden class has its address after a dot, which would differ from run to run.
    snprintf(name, CLASS_NAME_BYTES, "%.*s", (int)strcspn(element, ".;"), element);
    char *end = jvm_dot_name(name);
    for (; dimensions > 0 && end + sizeof "[]" <= name + CLASS_NAME_BYTES; dimensions--)
        end = stpcpy(end, "[]");
}

__attribute__((visibility("default"))) java_attacher tenure_jvm_attach;

java_stack_reader *tenure_jvm_attach(void *vm, const struct services *services,
                                     const struct hotspot_facts *facts)
{
    static const jvmtiCapabilities capabilities = {
        .can_get_line_numbers = 1,
        .can_get_source_file_name = 1,
        .can_tag_objects = 1,
        .can_generate_object_free_events = 1,
    };
    static const jvmtiEventCallbacks callbacks = {
        .ClassFileLoadHook = probes_on_class_file,
        .ObjectFree = jdbc_on_collected,
        .SampledObjectAlloc = objects_on_sample,
        .GarbageCollectionFinish = objects_on_pause_end,
        .VMDeath = objects_on_exit,
    };
    bridge = services;
    hotspot = facts;
    jvm = vm;
    JNIEnv *env = NULL;
    if ((*jvm)->GetEnv(jvm, (void **)&env, JNI_VERSION_1_8) != JNI_OK ||
        (!jvmti && (*jvm)->GetEnv(jvm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK) ||
        !JVMTI(AddCapabilities, &capabilities) ||
        !JVMTI(SetEventCallbacks, &callbacks, sizeof callbacks) ||
        JNI(PushLocalFrame, 64) != JNI_OK) {
        WARN("Java stacks, objects and JDBC calls are not seen, because this JVM has no JVMTI");
        return NULL;
    }
    bool has_stacks = stack_start(env);
    if (!has_stacks)
        WARN("Native calls have no Java stacks, because this JVM's threads are laid out in an "
             "unknown way");
    // Classes that are changed now could not be put back at a detach without stopping the JVM.
    static bool changes_classes;
    if (!bridge->was_attached()) {
        changes_classes = true;
        jdbc_start(env);
    } else if (!changes_classes) {
        WARN("JDBC handles, leases, executors, direct buffers and class loaders are not seen in a "
             "JVM that was attached to: preload tenure to see them");
    }
    objects_start(env);
    JNI(PopLocalFrame, NULL);
    return has_stacks ? stack_read_in_native_call : NULL;
}

bool jvm_start_thread(JNIEnv *env, void *(*run)(void *group), pthread_t *thread)
{
    JVMTI_OWNED jthreadGroup *groups = NULL;
    jint count = 0;
    return JVMTI(GetTopThreadGroups, &count, &groups) && count > 0 &&
           pthread_create(thread, NULL, run, JNI(NewGlobalRef, groups[0])) == 0;
}
