#include "runtimes/jvm/library/probes.h"

#include "runtimes/jvm/library/bytecode/class_file.h"
#include "runtimes/jvm/library/libraries.h"
#include "runtimes/jvm/library/receiver.h"

#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HTTP_3 "org.apache.commons.httpclient.MultiThreadedHttpConnectionManager"
#define HTTP_4 "org.apache.http.pool.AbstractConnPool"
#define WITH_SQL "(Ljava/lang/String;*"

enum {
    STATEMENT = 1 << KIND_STATEMENT,
    LEASE = 1 << KIND_LEASE,
    CONNECTION = 1 << KIND_CONNECTION | LEASE,
};

// A class's supertypes are not loaded yet, so JDBC's methods go by name. What they report is
// checked when they run.
static const struct probe probes[] = {
    {"prepareStatement", WITH_SQL "Statement;", EVENT_PREPARED, STATEMENT},
    {"prepareCall", WITH_SQL "Statement;", EVENT_PREPARED, STATEMENT},
    {"createStatement", "(*Statement;", EVENT_PREPARED, STATEMENT},
    {"connect", WITH_SQL "Connection;", EVENT_CONNECTED, CONNECTION},
    {"getConnection", "(*Connection;", EVENT_CONNECTED, CONNECTION},
    {"execute", WITH_SQL ")Z", EVENT_EXECUTING},
    {"executeQuery", WITH_SQL "ResultSet;", EVENT_EXECUTING},
    {"executeUpdate", WITH_SQL ")I", EVENT_EXECUTING},
    {"executeLargeUpdate", WITH_SQL ")J", EVENT_EXECUTING},
    {"addBatch", WITH_SQL ")V", EVENT_EXECUTING},
    {"close", "()V", EVENT_CLOSING},
    // The ways by which H2 and MySQL's Connector/J close a statement on completion.
    {"closeInternal", "()V", EVENT_CLOSING_ITSELF},
    {"realClose", "(ZZ)V", EVENT_CLOSING_ITSELF},
    {"abort", "(Ljava/util/concurrent/Executor;)V", EVENT_CLOSING},
    // Any other result set goes with a statement that the program holds, and is followed as that.
    {"get*", "(*)Ljava/sql/ResultSet;", EVENT_DESCRIBED, 1 << KIND_RESULT},
    {"doGetConnection", "(L*;", EVENT_LEASED, LEASE, HTTP_3},
    {"freeConnection", "(L*", EVENT_GIVING_BACK, 0, HTTP_3 "$ConnectionPool"},
    {"getPoolEntryBlocking", "(L*;", EVENT_LEASED, LEASE, HTTP_4},
    {"release", "(L*", EVENT_GIVING_BACK, 0, HTTP_4},
};
static const struct probe *const probes_end = probes + sizeof probes / sizeof *probes;

struct rewritten {
    char name[CLASS_NAME_BYTES];
    unsigned events;
    bool is_listed; // In libraries.c,
    uint64_t calls; // and then a bit for each of its rows that was placed.
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *rewritten_classes; // A tree of struct rewritten.

static bool is_named_by_probe(const char *class_name)
{
    for (const struct probe *probe = probes; probe < probes_end; probe++)
        if (probe->class_name && strcmp(probe->class_name, class_name) == 0)
            return true;
    return false;
}

const struct probe *probes_find(const char *class_name, const char *method, const char *descriptor)
{
    for (const struct probe *probe = probes; probe < probes_end; probe++)
        if (fnmatch(probe->method, method, 0) == 0 &&
            fnmatch(probe->descriptor, descriptor, 0) == 0 &&
            (probe->event != EVENT_DESCRIBED || strcasestr(class_name, "MetaData")) &&
            (probe->class_name ? strcmp(probe->class_name, class_name) == 0
                               : !is_named_by_probe(class_name)))
            return probe;
    return NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

unsigned probes_placed_in(const char *class_name)
{
    pthread_mutex_lock(&lock);
    struct rewritten **found = tfind(class_name, &rewritten_classes, compare_names);
    unsigned events = found ? (*found)->events : 0;
    pthread_mutex_unlock(&lock);
    return events;
}

// Of the copies that several loaders have, only what all of them report can be relied on.
static void remember(const struct rewritten *class)
{
    struct rewritten *copy = malloc(sizeof *copy);
    if (!copy)
        return;
    *copy = *class;
    pthread_mutex_lock(&lock);
    struct rewritten **found = tsearch(copy, &rewritten_classes, compare_names);
    if (found)
        (*found)->events &= class->events;
    if (!found || *found != copy)
        free(copy);
    pthread_mutex_unlock(&lock);
}

static bool choose(const char *name, const char *descriptor, struct insertion *insertion,
                   void *context)
{
    struct rewritten *class = context;
    if (class->is_listed)
        return libraries_choose(class->name, name, descriptor, insertion, &class->calls);
    const struct probe *probe = probes_find(class->name, name, descriptor);
    if (!probe)
        return false;
    insertion->event = probe->event;
    insertion->at_returns = probe->makes != 0;
    class->events |= 1U << probe->event;
    return true;
}

static bool mentions(struct input file, const char *text)
{
    return memmem(file.next, input_left(&file), text, strlen(text)) != NULL;
}

// Dynamic proxies only pass calls on.
static bool is_of_jdbc(const char *name, struct input file)
{
    return is_named_by_probe(name) || (mentions(file, "java/sql/") && !strstr(name, "$Proxy"));
}

static void rewrite(JNIEnv *env, struct rewritten *class, struct input file, jint *new_bytes,
                    unsigned char **new_file)
{
    struct output output = class_file_rewrite(file, choose, class);
    if (output.used > 0 && !output.failed && receiver_ensure(env) &&
        JVMTI(Allocate, (jlong)output.used, new_file)) {
        memcpy(*new_file, output.bytes, output.used);
        *new_bytes = (jint)output.used;
        if (class->is_listed)
            libraries_note_placed(class->calls);
        else
            remember(class);
    } else if (output.used > 0 || output.failed) {
        WARN("Calls to ", class->name, " are not seen, because its code cannot safely be changed");
        class->events = 0;
        remember(class);
    }
    free(output.bytes);
}

void JNICALL probes_on_class_file(jvmtiEnv *tools, JNIEnv *env, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint bytes,
                                  const unsigned char *file, jint *new_bytes,
                                  unsigned char **new_file)
{
    (void)tools, (void)redefined, (void)domain;
    if (!name)
        return;
    struct rewritten class = {0};
    snprintf(class.name, sizeof class.name, "%s", name);
    jvm_dot_name(class.name);
    struct input input = {file, file + bytes};
    class.is_listed = libraries_list(class.name);
    if (!(class.is_listed || (loader && is_of_jdbc(class.name, input))) ||
        mentions(input, RECEIVER_CLASS))
        return;
    bridge->begin();
    rewrite(env, &class, input, new_bytes, new_file);
    bridge->end();
}
