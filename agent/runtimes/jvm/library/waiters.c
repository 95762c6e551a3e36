// Each stack is read by a handshake with its own thread, which is blocked already. No other thread
// is stopped.
#include "runtimes/jvm/library/waiters.h"

#include "runtimes/jvm/library/slots.h"
#include "runtimes/jvm/library/stack.h"

#include <stdlib.h>

// A request is looked at after this many of the watcher's rounds, and then at every doubling.
enum { FIRST_LOOK = 4, STACKS_EACH_ROUND = 256 };

struct request {
    struct request *next;
    jlong tag;
    jweak thread;
    uint32_t rounds;
    uint32_t next_look;
};

static _Atomic(struct request *) arrivals;
static struct request *requests;

void waiters_add(JNIEnv *env, jlong tag)
{
    jthread thread = NULL;
    struct request *request = JVMTI(GetCurrentThread, &thread) ? malloc(sizeof *request) : NULL;
    if (!request)
        return;
    *request = (struct request){arrivals, tag, JNI(NewWeakGlobalRef, thread), 0, FIRST_LOOK};
    while (!atomic_compare_exchange_weak(&arrivals, &request->next, request)) {
    }
}

// One that runs or sleeps has gone on to other work.
static void look_at(JNIEnv *env, const struct request *request)
{
    jthread thread = JNI(NewLocalRef, request->thread);
    jint state = 0;
    jint identity = 0;
    if (thread && JVMTI(GetThreadState, thread, &state) &&
        state & (JVMTI_THREAD_STATE_WAITING | JVMTI_THREAD_STATE_IN_NATIVE) &&
        !(state & JVMTI_THREAD_STATE_SLEEPING) && JVMTI(GetObjectHashCode, thread, &identity)) {
        struct java_stack stack;
        stack_read_of(env, thread, &stack);
        slots_note_waiter(request->tag, bridge->intern_site(KIND_LEASE, &stack.calls),
                          (uint32_t)identity);
    }
    JNI(DeleteLocalRef, thread);
}

void waiters_look(JNIEnv *env)
{
    struct request **end = &requests;
    while (*end)
        end = &(*end)->next;
    *end = atomic_exchange(&arrivals, NULL);
    int stacks = 0;
    for (struct request **link = &requests, *request = NULL; (request = *link);) {
        if (!slots_is_waiting(request->tag)) {
            *link = request->next;
            JNI(DeleteWeakGlobalRef, request->thread);
            free(request);
            continue;
        }
        if (++request->rounds >= request->next_look && stacks++ < STACKS_EACH_ROUND) {
            request->next_look = 2 * request->rounds;
            look_at(env, request);
        }
        link = &request->next;
    }
}
