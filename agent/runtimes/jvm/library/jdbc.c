#include "runtimes/jvm/library/jdbc.h"

#include "runtimes/jvm/library/classes.h"
#include "runtimes/jvm/library/labels.h"
#include "runtimes/jvm/library/libraries.h"
#include "runtimes/jvm/library/probes.h"
#include "runtimes/jvm/library/slots.h"
#include "runtimes/jvm/library/stack.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_CHARS = 1024, TEXT_BYTES = 3 * MAX_TEXT_CHARS + 1, MAX_WRAPPERS = 8 };

static jclass string_class;
static jmethodID to_string;

// Empty unless `object` is a string. Returns whether all of it fitted.
static bool read_text(JNIEnv *env, jobject object, char text[TEXT_BYTES])
{
    *text = '\0';
    if (!object || !JNI(IsInstanceOf, object, string_class))
        return true;
    jsize length = JNI(GetStringLength, object);
    JNI(GetStringUTFRegion, object, 0, length < MAX_TEXT_CHARS ? length : MAX_TEXT_CHARS, text);
    labels_to_utf8(text);
    return length <= MAX_TEXT_CHARS;
}

// A driver leaves some statements of its own to the garbage collector, and no program can help it.
// Returns zero for those.
static uint32_t site_here(JNIEnv *env, enum kind kind, uint32_t driver)
{
    struct java_stack stack;
    uint32_t caller = stack_read(env, kind, 1, &stack);
    return driver && caller == driver ? 0 : bridge->intern_site(kind, &stack.calls);
}

// Only the driver's own statement is counted, whatever pools and proxies wrap it in.
static void note_prepared(JNIEnv *env, jobject statement, jobject connection, jobject sql)
{
    if (slots_tag_of(statement))
        return;
    const struct class_facts *class = classes_facts_of(env, statement);
    if (!(class->types & JDBC_STATEMENT) || !class->is_closed_in_sight ||
        classes_delegate(env, class, statement))
        return;
    jlong parent = slots_tag_of(connection);
    if (!parent) {
        if (!(classes_facts_of(env, connection)->types & JDBC_CONNECTION))
            return;
        parent = slots_follow(connection, 0, (struct opening){KIND_NONE});
    }
    uint32_t site = site_here(env, KIND_STATEMENT, class->vendor);
    if (!site)
        return;
    char text[TEXT_BYTES];
    read_text(env, sql, text);
    slots_follow(statement, 0,
                 (struct opening){KIND_STATEMENT, site, class->sql_format, text, parent});
}

// The driver's own statement behind such a result stays open for as long as that does.
static void note_described(JNIEnv *env, jobject result, jobject metadata)
{
    const struct class_facts *class = classes_facts_of(env, result);
    if (slots_tag_of(result) || !(classes_facts_of(env, metadata)->types & JDBC_METADATA) ||
        !class->is_closed_in_sight || classes_delegate(env, class, result))
        return;
    jmethodID getter =
        JNI(GetMethodID, JNI(GetObjectClass, metadata), "getConnection", "()Ljava/sql/Connection;");
    jobject connection = jvm_clear_exception(env) ? NULL : JNI(CallObjectMethod, metadata, getter);
    if (jvm_clear_exception(env) || !connection)
        return;
    struct java_stack stack;
    if (stack_read(env, KIND_RESULT, 1, &stack) == class->vendor && class->vendor)
        return;
    stack.calls.acquirer = "DatabaseMetaData";
    jlong parent = slots_follow(connection, slots_tag_of(connection), (struct opening){KIND_NONE});
    slots_follow(result, 0,
                 (struct opening){KIND_RESULT, bridge->intern_site(KIND_RESULT, &stack.calls),
                                  .parent = parent});
}

static bool wraps_lease(JNIEnv *env, jobject delegate)
{
    for (int depth = 0; delegate && depth < MAX_WRAPPERS; depth++) {
        if (slots_kind(slots_tag_of(delegate)) == KIND_LEASE)
            return true;
        delegate = classes_delegate(env, classes_facts_of(env, delegate), delegate);
    }
    return false;
}

// The driver's own object is a connection. What a data source wraps one in is a lease.
static void note_connected(JNIEnv *env, jobject connection, jobject maker, jobject url)
{
    const struct class_facts *maker_class = classes_facts_of(env, maker);
    if (!(maker_class->types & (JDBC_DRIVER | JDBC_SOURCE)))
        return;
    jlong tag = slots_tag_of(connection);
    const struct class_facts *class = classes_facts_of(env, connection);
    if (slots_kind(tag) != KIND_NONE || !(class->types & JDBC_CONNECTION) ||
        !class->is_closed_in_sight)
        return;
    jobject delegate = classes_delegate(env, class, connection);
    bool from_source = maker_class->types & JDBC_SOURCE;
    if (delegate && (!from_source || wraps_lease(env, delegate)))
        return;
    enum kind kind = delegate ? KIND_LEASE : KIND_CONNECTION;
    char text[TEXT_BYTES];
    const char *label =
        !from_source && read_text(env, url, text) ? labels_of_url(text) : maker_class->name;
    slots_follow(connection, tag,
                 (struct opening){kind, site_here(env, kind, 0), LABEL_TEXT, label});
}

static void note_leased(JNIEnv *env, jobject entry, jobject route)
{
    jobject description = route ? JNI(CallObjectMethod, route, to_string) : NULL;
    char text[TEXT_BYTES];
    read_text(env, jvm_clear_exception(env) ? NULL : description, text);
    slots_follow(entry, slots_tag_of(entry),
                 (struct opening){KIND_LEASE, site_here(env, KIND_LEASE, 0), LABEL_TEXT,
                                  labels_of_route(text)});
}

static void note_executing(JNIEnv *env, jobject statement, jobject sql)
{
    jlong tag = slots_tag_of(statement);
    if (slots_kind(tag) != KIND_STATEMENT)
        return;
    char text[TEXT_BYTES];
    read_text(env, sql, text);
    slots_relabel(tag, text);
}

// PostgreSQL's driver closes a connection that the program has dropped.
static bool is_in_own_finalizer(JNIEnv *env, jobject object)
{
    enum { CALLER_OF_CLOSE = 2 };
    JVMTI_OWNED char *name = NULL;
    jmethodID method = NULL;
    jlocation location = 0;
    jclass class = NULL;
    return JVMTI(GetFrameLocation, NULL, CALLER_OF_CLOSE, &method, &location) &&
           JVMTI(GetMethodName, method, &name, NULL, NULL) && strcmp(name, "finalize") == 0 &&
           JVMTI(GetMethodDeclaringClass, method, &class) && JNI(IsInstanceOf, object, class);
}

// The tag goes first: a pool may lend the object again as soon as the slot is closed.
static void note_closing(JNIEnv *env, jobject object)
{
    jlong tag = slots_tag_of(object);
    if (!tag || !JVMTI(SetTag, object, 0))
        return;
    if (slots_kind(tag) == KIND_CONNECTION && is_in_own_finalizer(env, object))
        slots_collected(tag);
    else
        slots_close(tag);
}

static bool is_closed_by_driver(enum kind kind)
{
    return kind == KIND_STATEMENT || kind == KIND_RESULT;
}

void jdbc_note(JNIEnv *env, jobject result, jobject self, jobject argument, jint event)
{
    if (event == EVENT_PREPARED && result)
        note_prepared(env, result, self, argument);
    else if (event == EVENT_CONNECTED && result)
        note_connected(env, result, self, argument);
    else if (event == EVENT_LEASED && result)
        note_leased(env, result, argument);
    else if (event == EVENT_DESCRIBED && result)
        note_described(env, result, self);
    else if (event == EVENT_EXECUTING)
        note_executing(env, self, argument);
    else if (event == EVENT_CLOSING_ITSELF && is_closed_by_driver(slots_kind(slots_tag_of(self))))
        note_closing(env, self);
    else if (event == EVENT_CLOSING || event == EVENT_GIVING_BACK)
        note_closing(env, event == EVENT_CLOSING ? self : argument);
}

void JNICALL jdbc_on_collected(jvmtiEnv *tools, jlong tag)
{
    (void)tools;
    bridge->begin();
    if (tag & 1)
        slots_collected(tag);
    else
        free((struct class_facts *)tag);
    bridge->end();
}

// Only a -javaagent or an ahead-of-time cache loads a driver this early.
static void warn_of_loaded_drivers(JNIEnv *env)
{
    JVMTI_OWNED jclass *classes = NULL;
    jint count = 0;
    if (!JVMTI(GetLoadedClasses, &count, &classes))
        return;
    JNI(EnsureLocalCapacity, count + 1);
    for (jint i = 0; i < count; i++) {
        jobject loader = NULL;
        jboolean is_interface = true;
        if (JVMTI(GetClassLoader, classes[i], &loader) && loader &&
            JVMTI(IsInterface, classes[i], &is_interface) && !is_interface &&
            classes_jdbc_types(env, classes[i]) & (JDBC_DRIVER | JDBC_CONNECTION)) {
            char name[CLASS_NAME_BYTES];
            jvm_class_name(classes[i], name);
            WARN("Calls to ", name, " are not seen, because it was loaded as the JVM started");
        }
        JNI(DeleteLocalRef, loader);
        JNI(DeleteLocalRef, classes[i]);
    }
}

void jdbc_start(JNIEnv *env)
{
    jclass object_class = JNI(FindClass, "java/lang/Object");
    to_string = JNI(GetMethodID, object_class, "toString", "()Ljava/lang/String;");
    string_class = JNI(NewGlobalRef, JNI(FindClass, "java/lang/String"));
    // This must come before the first class is reported.
    bool may_retransform =
        JVMTI(AddCapabilities, &(jvmtiCapabilities){.can_retransform_classes = 1});
    if (!jvm_enable(JVMTI_EVENT_OBJECT_FREE) || !jvm_enable(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK))
        WARN("JDBC calls are not seen, because this JVM does not report the classes that it loads");
    warn_of_loaded_drivers(env);
    if (!may_retransform || !libraries_change_loaded(env))
        WARN("Direct buffers and class loaders are not seen, because this JVM's own classes "
             "cannot be changed");
}
