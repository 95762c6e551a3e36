#include "runtimes/jvm/library/receiver.h"

#include "runtimes/jvm/library/bytecode/class_file.h"
#include "runtimes/jvm/library/calls.h"
#include "runtimes/jvm/library/jdbc.h"
#include "runtimes/jvm/library/probes.h"

#include <pthread.h>
#include <stdlib.h>

enum { JAVA_8 = 52, PUBLIC = 1, STATIC = 8, FINAL = 0x10, NATIVE = 0x100, ABSTRACT = 0x400 };

static void write_member(struct output *body, struct new_constants *constants, unsigned access,
                         const char *name, const char *descriptor)
{
    output_number(body, 2, access);
    output_number(body, 2, constants_add_text(constants, name));
    output_number(body, 2, constants_add_text(constants, descriptor));
    output_number(body, 2, 0); // Attributes.
}

static jclass define(JNIEnv *env, const char *name, const char *superclass, bool is_abstract)
{
    struct new_constants constants = {.count = 1};
    struct output body = {0};
    output_number(&body, 2, PUBLIC | (is_abstract ? ABSTRACT : FINAL));
    output_number(&body, 2, constants_add_class(&constants, name));
    output_number(&body, 2, constants_add_class(&constants, superclass));
    output_number(&body, 2, 0); // Interfaces.
    output_number(&body, 2, is_abstract);
    if (is_abstract)
        write_member(&body, &constants, PUBLIC | STATIC, RECEIVER_FIELD, "L" RECEIVER_CLASS ";");
    output_number(&body, 2, 1);
    write_member(&body, &constants, PUBLIC | (is_abstract ? ABSTRACT : NATIVE), RECEIVER_METHOD,
                 RECEIVER_DESCRIPTOR);
    output_number(&body, 2, 0); // Attributes.

    struct output file = {.failed = body.failed || constants.output.failed};
    output_number(&file, 4, 0xcafebabe);
    output_number(&file, 4, JAVA_8);
    output_number(&file, 2, constants.count);
    output_bytes(&file, constants.output.bytes, constants.output.used);
    output_bytes(&file, body.bytes, body.used);
    jclass class =
        file.failed ? NULL : JNI(DefineClass, name, NULL, (jbyte *)file.bytes, (jsize)file.used);
    free(file.bytes);
    free(body.bytes);
    free(constants.output.bytes);
    return class;
}

static void JNICALL take_note(JNIEnv *env, jobject receiver, jobject result, jobject self,
                              jobject argument, jint event)
{
    (void)receiver;
    bridge->begin();
    if (event >= EVENT_FIRST_CALL)
        calls_note(env, &library_calls[event - EVENT_FIRST_CALL],
                   &(struct call_objects){self, argument, result});
    else
        jdbc_note(env, result, self, argument, event);
    bridge->end();
}

static bool create(JNIEnv *env)
{
    static const JNINativeMethod note = {RECEIVER_METHOD, RECEIVER_DESCRIPTOR, (void *)take_note};
    jclass base = define(env, RECEIVER_CLASS, "java/lang/Object", true);
    jclass class = base ? define(env, "tenure/Receiver", RECEIVER_CLASS, false) : NULL;
    jobject receiver =
        class && JNI(RegisterNatives, class, &note, 1) == JNI_OK ? JNI(AllocObject, class) : NULL;
    jfieldID field =
        receiver ? JNI(GetStaticFieldID, base, RECEIVER_FIELD, "L" RECEIVER_CLASS ";") : NULL;
    if (field)
        JNI(SetStaticObjectField, base, field, receiver);
    return !jvm_clear_exception(env) && field;
}

bool receiver_ensure(JNIEnv *env)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool tried;
    static bool exists;
    pthread_mutex_lock(&lock);
    exists = tried ? exists : create(env);
    tried = true;
    bool result = exists;
    pthread_mutex_unlock(&lock);
    return result;
}
