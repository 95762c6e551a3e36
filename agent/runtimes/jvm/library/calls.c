#include "runtimes/jvm/library/calls.h"

#include "runtimes/jvm/allowance.h"
#include "runtimes/jvm/library/classes.h"
#include "runtimes/jvm/library/errors.h"
#include "runtimes/jvm/library/garbage.h"
#include "runtimes/jvm/library/slots.h"
#include "runtimes/jvm/library/stack.h"
#include "runtimes/jvm/library/waiters.h"
#include "runtimes/jvm/library/watcher.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MAX_HOST_CHARS = 80, PEER_BYTES = 3 * MAX_HOST_CHARS + 16, STACKS_EACH_SECOND = 1000 };

// Held from finding that an object has no tag until it has one, where threads may race to give it.
static pthread_mutex_t tagging = PTHREAD_MUTEX_INITIALIZER;

static uint32_t site_of(JNIEnv *env, enum kind kind, int (*depth_if_new)(void),
                        const struct library_call *call)
{
    struct java_stack stack;
    stack_read_within(env, kind, 1, depth_if_new, &stack);
    stack.calls.acquirer = call->library;
    return bridge->intern_site(kind, &stack.calls);
}

// "host:port", or the host alone if its port is the scheme's own.
static void read_peer(JNIEnv *env, const struct library_call *call,
                      const struct call_objects *objects, char peer[PEER_BYTES])
{
    jobject host = paths_object(env, objects, call->host);
    if (!host || strcmp(classes_facts_of(env, host)->name, "java.lang.String") != 0)
        return;
    jsize length = JNI(GetStringLength, host);
    JNI(GetStringUTFRegion, host, 0, length < MAX_HOST_CHARS ? length : MAX_HOST_CHARS, peer);
    jlong port = paths_number(env, objects, call->port);
    if (port > 0)
        snprintf(peer + strlen(peer), sizeof ":65535", ":%u", (uint16_t)port);
}

static bool holds_nothing(JNIEnv *env, const struct library_call *call,
                          const struct call_objects *objects)
{
    return call->only_while && !paths_object(env, objects, call->only_while);
}

// What a method returns may be of any class, and only those in the table report their ends.
static bool has_end(JNIEnv *env, jobject object)
{
    return classes_facts_of(env, object)->is_listed;
}

// Returns the new tag, or zero if it had one.
static jlong follow_if_untagged(jobject subject, struct opening opening)
{
    pthread_mutex_lock(&tagging);
    jlong tag = slots_tag_of(subject) ? 0 : slots_follow(subject, 0, opening);
    pthread_mutex_unlock(&tagging);
    return tag;
}

static void lend(JNIEnv *env, const struct library_call *call, const struct call_objects *objects,
                 jobject subject)
{
    jlong tag = slots_tag_of(subject);
    if (!libraries_see_end(call) ||
        (call->is_lent_once ? tag != 0 : slots_kind(tag) != KIND_NONE) ||
        holds_nothing(env, call, objects) || (subject != objects->self && !has_end(env, subject)))
        return;
    char peer[PEER_BYTES] = "";
    read_peer(env, call, objects, peer);
    bool asks = call->action == CALL_ASKS;
    struct opening lease = {KIND_LEASE, site_of(env, KIND_LEASE, NULL, call), LABEL_TEXT, peer,
                            .waiting = asks};
    tag =
        call->is_lent_once ? follow_if_untagged(subject, lease) : slots_follow(subject, tag, lease);
    if (holds_nothing(env, call, objects)) // Another thread may have ended it meanwhile.
        slots_close(tag);
    if (watcher_ensure(env) && asks)
        waiters_add(env, tag);
}

// What ends before it is lent gets a tag all the same, which keeps it from being lent.
static void end(const struct library_call *call, jobject subject)
{
    if (call->is_lent_once)
        slots_close(follow_if_untagged(subject, (struct opening){KIND_NONE}));
    slots_close(slots_tag_of(subject));
}

// Zero if its users cannot be followed.
static jlong tag_of_shared(JNIEnv *env, const struct library_call *call, jobject subject)
{
    if (!libraries_see_end(call) || !has_end(env, subject))
        return 0;
    return slots_tag_of(subject) ?: follow_if_untagged(subject, (struct opening){KIND_NONE}) ?: slots_tag_of(subject);
}

// A server borrows its searcher for every request, and reading each stack would add 3% to its work.
static int depth_for_share(void)
{
    enum { WHOLE_EACH_SECOND = 32, SHORT_DEPTH = 8 };
    static struct allowance whole;
    static struct allowance cut;
    if (allowance_take(&whole, WHOLE_EACH_SECOND))
        return LEDGER_MAX_DEPTH;
    return allowance_take(&cut, STACKS_EACH_SECOND) ? SHORT_DEPTH : 0;
}

static void share(JNIEnv *env, const struct library_call *call, const struct call_objects *objects,
                  jobject subject)
{
    jlong parent = tag_of_shared(env, call, subject);
    if (!parent)
        return;
    jobject named = paths_object(env, objects, call->host) ?: subject;
    slots_open(slots_unnamed_child(parent),
               (struct opening){KIND_LEASE, site_of(env, KIND_LEASE, depth_for_share, call),
                                LABEL_TEXT, classes_facts_of(env, named)->name, parent});
}

static void count_user(JNIEnv *env, const struct library_call *call,
                       const struct call_objects *objects, jobject subject)
{
    jlong parent = holds_nothing(env, call, objects) ? 0 : tag_of_shared(env, call, subject);
    if (parent)
        slots_open(0, (struct opening){KIND_NONE, .parent = parent});
}

static bool is_called_from(const char *method)
{
    enum { SKIPPED = 2, DEPTH = 5 };
    jvmtiFrameInfo frames[DEPTH];
    jint count = 0;
    for (jint i = JVMTI(GetStackTrace, NULL, SKIPPED, DEPTH, frames, &count) ? 0 : count; i < count;
         i++) {
        JVMTI_OWNED char *name = NULL;
        if (JVMTI(GetMethodName, frames[i].method, &name, NULL, NULL) && strcmp(name, method) == 0)
            return true;
    }
    return false;
}

static void unshare_once(const struct library_call *call, jobject subject)
{
    jlong tag = slots_tag_of(subject);
    if (tag && !(call->unless_from && is_called_from(call->unless_from)))
        slots_close_child(tag);
}

static int depth_for_buffer(void)
{
    static struct allowance stacks;
    return allowance_take(&stacks, STACKS_EACH_SECOND) ? LEDGER_MAX_DEPTH : 0;
}

// Its deallocator has the same tag, for a buffer that is freed before it is collected.
static void make_buffer(JNIEnv *env, const struct library_call *call,
                        const struct call_objects *objects)
{
    jlong bytes = paths_number(env, objects, "this.capacity");
    if (bytes <= 0)
        return;
    uint32_t site = site_of(env, KIND_BUFFER, depth_for_buffer, call);
    jlong tag = slots_follow(objects->self, 0,
                             (struct opening){KIND_BUFFER, site, .bytes = (uint64_t)bytes});
    jobject deallocator = paths_object(env, objects, "this.cleaner.thunk");
    if (deallocator)
        (*jvmti)->SetTag(jvmti, deallocator, tag);
    bridge->disown_block((const void *)paths_number(env, objects, "this.address"));
    if (deallocator && garbage_note_buffer((uint64_t)bytes))
        watcher_ensure(env);
}

// The JDK makes a loader of its own for each method that is often called by reflection.
static void make_loader(JNIEnv *env, const struct library_call *call, jobject loader)
{
    const char *name = classes_facts_of(env, loader)->name;
    if (strncmp(name, "jdk.internal.", strlen("jdk.internal.")) != 0)
        slots_follow(
            loader, 0,
            (struct opening){KIND_LOADER, site_of(env, KIND_LOADER, NULL, call), LABEL_TEXT, name});
}

static void expect_block(JNIEnv *env)
{
    static struct allowance stacks;
    static _Thread_local struct java_stack stack;
    if (!bridge->follows_heap() || !allowance_take(&stacks, STACKS_EACH_SECOND))
        return;
    stack_read(env, KIND_HEAP, 1, &stack);
    hotspot->expect_block(&stack.calls);
}

static void act(JNIEnv *env, const struct library_call *call, const struct call_objects *objects,
                jobject subject)
{
    switch (call->action) {
    case CALL_LENDS:
    case CALL_ASKS:
        lend(env, call, objects, subject);
        break;
    case CALL_SHARES:
        share(env, call, objects, subject);
        break;
    case CALL_COUNTS:
        count_user(env, call, objects, subject);
        break;
    case CALL_MAKES_ERROR:
        errors_note_made(env, subject);
        break;
    case CALL_MAKES_BUFFER:
        make_buffer(env, call, objects);
        break;
    case CALL_MAKES_LOADER:
        make_loader(env, call, subject);
        break;
    case CALL_ANSWERS:
        slots_answered(slots_tag_of(subject));
        break;
    case CALL_UNSHARES:
        unshare_once(call, subject);
        break;
    default:
        end(call, subject);
    }
}

void calls_note(JNIEnv *env, const struct library_call *call, const struct call_objects *objects)
{
    enum { LOCAL_REFERENCES = 128 };
    if (call->action == CALL_ALLOCATES) {
        expect_block(env);
    } else if (JNI(PushLocalFrame, LOCAL_REFERENCES) == JNI_OK) {
        jobject subject = paths_object(env, objects, call->subject);
        if (subject)
            act(env, call, objects, subject);
        JNI(PopLocalFrame, NULL);
    } else {
        jvm_clear_exception(env);
    }
}
