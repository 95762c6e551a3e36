#include "runtimes/jvm/library/classes.h"

#include "runtimes/jvm/library/libraries.h"
#include "runtimes/jvm/library/probes.h"

#include <stdlib.h>
#include <string.h>

enum { ACCESS_STATIC = 8 };

static unsigned type_of_signature(const char *signature)
{
    static const struct {
        const char *signature;
        enum jdbc_types type;
    } interfaces[] = {
        {"Ljava/sql/Statement;", JDBC_STATEMENT},
        {"Ljava/sql/PreparedStatement;", JDBC_STATEMENT},
        {"Ljava/sql/CallableStatement;", JDBC_STATEMENT},
        {"Ljava/sql/Connection;", JDBC_CONNECTION},
        {"Ljava/sql/ResultSet;", JDBC_RESULT},
        {"Ljava/sql/DatabaseMetaData;", JDBC_METADATA},
        {"Ljava/sql/Driver;", JDBC_DRIVER},
        {"Ljavax/sql/DataSource;", JDBC_SOURCE},
        {"Ljavax/sql/PooledConnection;", JDBC_SOURCE},
    };
    for (size_t i = 0; i < sizeof interfaces / sizeof *interfaces; i++)
        if (strcmp(interfaces[i].signature, signature) == 0)
            return interfaces[i].type;
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the class's ancestry.
unsigned classes_jdbc_types(JNIEnv *env, jclass class)
{
    JVMTI_OWNED char *signature = NULL;
    JVMTI_OWNED jclass *interfaces = NULL;
    jint count = 0;
    // The program may be in the middle of throwing, when most of JNI is out of bounds.
    if (!class || (*env)->ExceptionCheck(env) || JNI(PushLocalFrame, 64) != JNI_OK)
        return 0;
    unsigned types =
        JVMTI(GetClassSignature, class, &signature, NULL) ? type_of_signature(signature) : 0;
    if (JVMTI(GetImplementedInterfaces, class, &count, &interfaces))
        for (jint i = 0; i < count; i++)
            types |= classes_jdbc_types(env, interfaces[i]);
    types |= classes_jdbc_types(env, JNI(GetSuperclass, class));
    JNI(PopLocalFrame, NULL);
    return types;
}

uint32_t classes_vendor(const char *class_name)
{
    static const char *const shared[] = {"org.apache.", "org.eclipse.", "com.github.", "io.github.",
                                         "com.google."};
    int parts = 2;
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++)
        parts += strncmp(class_name, shared[i], strlen(shared[i])) == 0;
    uint32_t hash = 1;
    for (; *class_name && parts > 0; class_name++) {
        parts -= *class_name == '.';
        hash = hash * 16777619 ^ (uint8_t)*class_name;
    }
    return parts == 0 ? hash : 0;
}

static void find_delegates(jclass class, struct class_facts *facts)
{
    JVMTI_OWNED jfieldID *fields = NULL;
    jint count = 0;
    if (!JVMTI(GetClassFields, class, &count, &fields))
        return;
    for (jint i = 0; i < count && facts->delegate_count < MAX_DELEGATES; i++) {
        JVMTI_OWNED char *signature = NULL;
        jint access = 0;
        if (JVMTI(GetFieldName, class, fields[i], NULL, &signature, NULL) &&
            type_of_signature(signature) & facts->types &&
            JVMTI(GetFieldModifiers, class, fields[i], &access) && !(access & ACCESS_STATIC))
            facts->delegates[facts->delegate_count++] = fields[i];
    }
}

// An object whose close() does not report would look leaked.
static bool is_closed_in_sight(JNIEnv *env, jclass class, const char *name)
{
    jmethodID close = JNI(GetMethodID, class, "close", "()V");
    jclass declarer = NULL;
    if (jvm_clear_exception(env) || !JVMTI(GetMethodDeclaringClass, close, &declarer))
        return false;
    char declarer_name[CLASS_NAME_BYTES];
    jvm_class_name(declarer, declarer_name);
    if (probes_placed_in(declarer_name) & 1U << EVENT_CLOSING)
        return true;
    if (!strstr(name, "$Proxy"))
        WARN("Objects of ", name, " are not seen, because its close() could not be followed");
    return false;
}

static enum ledger_label_format dialect_of(const char *class_name)
{
    static const struct {
        const char *package;
        enum ledger_label_format dialect;
    } drivers[] = {
        {"com.mysql.", LABEL_SQL_MYSQL},
        {"org.mariadb.", LABEL_SQL_MYSQL},
        {"org.postgresql.", LABEL_SQL_POSTGRESQL},
        {"org.sqlite.", LABEL_SQL_SQLITE},
    };
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
        if (strstr(class_name, drivers[i].package))
            return drivers[i].dialect;
    return LABEL_SQL;
}

static bool is_listed(JNIEnv *env, jclass class)
{
    bool listed = false;
    if (JNI(PushLocalFrame, 64) != JNI_OK)
        return false;
    for (char name[CLASS_NAME_BYTES]; class && !listed; class = JNI(GetSuperclass, class)) {
        jvm_class_name(class, name);
        listed = libraries_list(name);
    }
    JNI(PopLocalFrame, NULL);
    return listed;
}

static void examine(JNIEnv *env, jclass class, struct class_facts *facts)
{
    jvm_class_name(class, facts->name);
    facts->types = classes_jdbc_types(env, class);
    facts->is_listed = is_listed(env, class);
    facts->vendor = classes_vendor(facts->name);
    facts->sql_format = dialect_of(facts->name);
    if (!(facts->types & (JDBC_STATEMENT | JDBC_CONNECTION | JDBC_RESULT)) ||
        JNI(PushLocalFrame, 64) != JNI_OK)
        return;
    facts->is_closed_in_sight = is_closed_in_sight(env, class, facts->name);
    for (; class; class = JNI(GetSuperclass, class))
        find_delegates(class, facts);
    JNI(PopLocalFrame, NULL);
}

const struct class_facts *classes_facts_of(JNIEnv *env, jobject object)
{
    static const struct class_facts nothing;
    jclass class = JNI(GetObjectClass, object);
    jlong tag = 0;
    if (JVMTI(GetTag, class, &tag) && tag)
        return (const struct class_facts *)tag;
    struct class_facts *facts = calloc(1, sizeof *facts);
    if (!facts)
        return &nothing;
    examine(env, class, facts);
    if (JVMTI(SetTag, class, (jlong)facts))
        return facts;
    free(facts);
    return &nothing;
}

jobject classes_delegate(JNIEnv *env, const struct class_facts *facts, jobject object)
{
    for (size_t i = 0; i < facts->delegate_count; i++) {
        jobject delegate = JNI(GetObjectField, object, facts->delegates[i]);
        if (delegate && !JNI(IsSameObject, delegate, object))
            return delegate;
    }
    return NULL;
}
