#include "runtimes/jvm/library/watcher.h"

#include "runtimes/jvm/library/garbage.h"
#include "runtimes/jvm/library/waiters.h"

#include <pthread.h>

static void *watch(void *group)
{
    static const struct timespec round = {.tv_nsec = 250000000};
    bridge->begin();
    JNIEnv *env = NULL;
    JavaVMAttachArgs identity = {JNI_VERSION_1_8, "tenure-watcher", group};
    bool attached = (*jvm)->AttachCurrentThreadAsDaemon(jvm, (void **)&env, &identity) == JNI_OK;
    while (attached) {
        nanosleep(&round, NULL);
        if (JNI(PushLocalFrame, 16) != JNI_OK) {
            jvm_clear_exception(env);
            continue;
        }
        waiters_look(env);
        garbage_look(env);
        JNI(PopLocalFrame, NULL);
    }
    bridge->end();
    return NULL;
}

bool watcher_ensure(JNIEnv *env)
{
    static atomic_bool tried;
    static atomic_bool runs;
    if (tried || atomic_exchange(&tried, true))
        return runs;
    pthread_t thread;
    runs = jvm_start_thread(env, watch, &thread) && pthread_detach(thread) == 0;
    return runs;
}
