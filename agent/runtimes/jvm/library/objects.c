#include "runtimes/jvm/library/objects.h"

#include "ledger/raw_syscall.h"
#include "runtimes/jvm/library/errors.h"
#include "runtimes/jvm/library/rationing.h"
#include "runtimes/jvm/library/stack.h"
#include "runtimes/jvm/library/thinning.h"
#include "runtimes/jvm/library/walks.h"

#include <linux/futex.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// A full heap holds about SAMPLES_PER_HEAP, so the error is a like share of any limit.
enum { SAMPLES_PER_HEAP = 2048, MIN_INTERVAL_BYTES = 128 << 10, MAX_INTERVAL_BYTES = 512 << 10 };

// Most samples die young, and their stacks never reach the ledger.
struct newborn {
    struct newborn *next;
    jweak object;
    jlong bytes;
    double weight;        // How many samples it stands for.
    unsigned collections; // How many had started before its birth.
    unsigned origin;
    struct java_stack stack;
    char class_name[];
};

struct survivor {
    struct survivor *next;
    struct sample sample;
    uint32_t birth;
};

static jint interval_bytes;
static uint64_t ledger_name; // Of the one in which the samples are counted.
static _Atomic int64_t last_pause_end_ns;
static _Atomic unsigned pauses;
static _Atomic(struct newborn *) arrivals;

static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER; // Guards these three.
static struct newborn *newborns;                             // Youngest first.
static struct survivor *survivors;
static struct survival survival;

// Those that can free a sample. HotSpot's count of major ones is the word after that of all.
// JDK 17's Shenandoah counts none, so there its pauses have to tell.
static unsigned collections_started(void)
{
    enum { MOST_PAUSES_IN_CYCLE = 4 };
    bool is_uncounted = hotspot->collects_concurrently && hotspot->collections[0] == 0;
    return is_uncounted ? pauses / MOST_PAUSES_IN_CYCLE
                        : hotspot->collections[hotspot->young_collections_keep_weak];
}

static void take_sample(JNIEnv *env, jobject object, jclass class, jlong bytes)
{
    bool is_rationed = hotspot->young_collections_keep_weak;
    unsigned origin = is_rationed ? 0 : thinning_origin(env);
    unsigned weight = is_rationed ? 1 : thinning_weigh(origin);
    if (weight == 0)
        return;
    char name[CLASS_NAME_BYTES];
    jvm_class_name(class, name);
    if (is_rationed && !rationing_admits_class(env, class, name))
        return;
    size_t name_bytes = strlen(name) + 1;
    struct newborn *sample = malloc(sizeof *sample + name_bytes);
    if (!sample)
        return;
    stack_read_of(env, NULL, &sample->stack);
    sample->weight = is_rationed ? rationing_weigh(&sample->stack.calls, bytes) : weight;
    if (sample->weight == 0) {
        free(sample);
        return;
    }
    sample->stack.calls.acquirer = memcpy(sample->class_name, name, name_bytes);
    sample->bytes = bytes;
    sample->origin = origin;
    sample->object = JNI(NewWeakGlobalRef, object);
    // Last, because this very call keeps the object alive through any collection meanwhile.
    sample->collections = collections_started();
    sample->next = arrivals;
    while (!atomic_compare_exchange_weak(&arrivals, &sample->next, sample)) {
    }
}

void JNICALL objects_on_sample(jvmtiEnv *tools, JNIEnv *env, jthread thread, jobject object,
                               jclass class, jlong bytes)
{
    (void)tools, (void)thread;
    bridge->begin();
    take_sample(env, object, class, bytes);
    bridge->end();
}

// With -Xcheck:jni, IsSameObject marks the object, and so would keep garbage alive. A reference is
// then read directly: it is a tagged pointer to a word in which a collector leaves only low bits.
static bool is_collected(JNIEnv *env, jweak object)
{
    if (!hotspot->checks_jni || !object)
        return JNI(IsSameObject, object, NULL);
    return *(const volatile uintptr_t *)((uintptr_t)object & -sizeof(void *)) <= UINT16_MAX;
}

static bool forget_if_collected(JNIEnv *env, jweak object)
{
    bool collected = is_collected(env, object);
    if (collected && object)
        JNI(DeleteWeakGlobalRef, object);
    return collected;
}

static void sweep_survivors(JNIEnv *env)
{
    for (struct survivor **link = &survivors, *survivor = NULL; (survivor = *link);) {
        const struct sample *sample = &survivor->sample;
        if (!forget_if_collected(env, sample->object)) {
            link = &survivor->next;
            continue;
        }
        bridge->release(sample->site, survivor->birth, sample->count, sample->bytes);
        survival.count -= sample->count;
        survival.bytes -= sample->bytes;
        *link = survivor->next;
        free(survivor);
    }
}

// The JVM picks bytes at random, `interval_bytes` apart on average, and samples their objects.
static void promote(JNIEnv *env, const struct newborn *newborn)
{
    uint32_t site = bridge->intern_site(KIND_OBJECT, &newborn->stack.calls);
    struct survivor *survivor = site ? malloc(sizeof *survivor) : NULL;
    if (!survivor) {
        JNI(DeleteWeakGlobalRef, newborn->object);
        return;
    }
    if (hotspot->young_collections_keep_weak)
        rationing_note_survivor(&newborn->stack.calls, newborn->bytes);
    double weight = -newborn->weight / expm1(-(double)newborn->bytes / interval_bytes);
    struct sample sample = {newborn->object, (uint64_t)llround(weight),
                            (uint64_t)llround(weight * (double)newborn->bytes), site};
    *survivor =
        (struct survivor){survivors, sample, bridge->acquire(site, sample.count, sample.bytes)};
    survivors = survivor;
    survival.count += sample.count;
    survival.bytes += sample.bytes;
}

struct samples objects_list_samples(void)
{
    struct samples samples = {0};
    size_t count = 0;
    for (const struct survivor *survivor = survivors; survivor; survivor = survivor->next)
        count++;
    samples.list = calloc(count + 1, sizeof *samples.list);
    for (const struct survivor *one = survivors; one && samples.list; one = one->next)
        samples.list[samples.count++] = one->sample;
    return samples;
}

// A sample has survived a collection if one has begun and ended since its birth, or if a younger
// sample has been freed. The count of collections alone would not show the second: a concurrent
// one is counted some time before it starts to mark.
static void sweep_newborns(JNIEnv *env, unsigned finished)
{
    bool younger_was_freed = false;
    for (struct newborn **link = &newborns, *sample = NULL; (sample = *link);) {
        if (forget_if_collected(env, sample->object)) {
            younger_was_freed |= hotspot->collects_concurrently && sample->object;
            thinning_note(sample->origin, false);
        } else if (younger_was_freed || (int)(finished - sample->collections) > 0) {
            promote(env, sample);
            thinning_note(sample->origin, true);
        } else {
            link = &sample->next;
            continue;
        }
        *link = sample->next;
        free(sample);
    }
    if (younger_was_freed && hotspot->young_collections_keep_weak)
        rationing_renew();
}

static void sweep_all(JNIEnv *env, enum walk_cause occasion)
{
    unsigned started = collections_started();
    JNI(IsSameObject, NULL, NULL); // Waits for any pause to end.
    struct newborn *arrived = atomic_exchange(&arrivals, NULL);
    struct newborn **end = &arrived;
    while (*end)
        end = &(*end)->next;
    *end = newborns;
    newborns = arrived;
    sweep_survivors(env);
    // A concurrent collection is known to be over only once the next has started. ZGC frees no
    // sample until it is old enough to be promoted.
    enum { OLDEST_YOUNG_AGE = 15 };
    sweep_newborns(env, started - hotspot->collects_concurrently -
                            hotspot->young_collections_keep_weak * OLDEST_YOUNG_AGE);
    walks_consider(env, occasion, &survival);
}

// Without `occasion`, only looks. False once the process has been detached.
static bool sweep(JNIEnv *env, const enum walk_cause *occasion)
{
    bridge->begin();
    pthread_mutex_lock(&sweeping);
    uint64_t present = bridge->pin();
    bool is_current = present && present == ledger_name;
    if (is_current && errors_poll(env))
        sweep_all(env, WALK_EXHAUSTED);
    else if (is_current && occasion)
        sweep_all(env, *occasion);
    if (present)
        bridge->unpin();
    pthread_mutex_unlock(&sweeping);
    bridge->end();
    return is_current;
}

static void forget_newborns(JNIEnv *env, struct newborn *first)
{
    for (struct newborn *sample = NULL; (sample = first); free(sample)) {
        first = sample->next;
        JNI(DeleteWeakGlobalRef, sample->object);
    }
}

static const jvmtiCapabilities capabilities = {
    .can_generate_sampled_object_alloc_events = 1,
    .can_generate_garbage_collection_events = 1,
};

// Another agent may then have the right to sample.
static void stop_sampling(JNIEnv *env)
{
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC,
                                       NULL);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
                                       NULL);
    (*jvmti)->RelinquishCapabilities(jvmti, &capabilities);
    pthread_mutex_lock(&sweeping);
    forget_newborns(env, atomic_exchange(&arrivals, NULL));
    forget_newborns(env, newborns);
    for (struct survivor *survivor = NULL; (survivor = survivors); free(survivor)) {
        survivors = survivor->next;
        JNI(DeleteWeakGlobalRef, survivor->sample.object);
    }
    newborns = NULL;
    survival = (struct survival){0};
    pthread_mutex_unlock(&sweeping);
}

// It runs inside the pause, where neither JNI nor waiting is allowed.
void JNICALL objects_on_pause_end(jvmtiEnv *tools)
{
    (void)tools;
    last_pause_end_ns = jvm_now_ns();
    pauses++;
    _Atomic uint32_t *bell = &jvm_shared()->walks.bell;
    ++*bell;
    raw_syscall(SYS_futex, bell, FUTEX_WAKE, 1);
}

int64_t objects_last_pause_end_ns(void)
{
    return last_pause_end_ns;
}

void JNICALL objects_on_exit(jvmtiEnv *tools, JNIEnv *env)
{
    (void)tools;
    sweep(env, &(enum walk_cause){WALK_EXIT});
}

static void *sweep_after_pauses(void *group)
{
    bridge->begin();
    JNIEnv *env = NULL;
    JavaVMAttachArgs identity = {JNI_VERSION_1_8, "tenure", group};
    bool attached = (*jvm)->AttachCurrentThreadAsDaemon(jvm, (void **)&env, &identity) == JNI_OK;
    // A detach takes the bell away, so the wait has a limit.
    for (uint32_t answered = UINT32_MAX; attached;) {
        _Atomic uint32_t *bell = &jvm_shared()->walks.bell;
        uint32_t rung = *bell;
        if (!sweep(env, rung == answered ? NULL : &(enum walk_cause){WALK_NEARLY_FULL}))
            break;
        answered = rung;
        raw_syscall(SYS_futex, bell, FUTEX_WAIT, rung, &(struct timespec){.tv_sec = 1});
    }
    if (attached) {
        stop_sampling(env);
        JNI(DeleteGlobalRef, group);
        (*jvm)->DetachCurrentThread(jvm);
    }
    bridge->end();
    return NULL;
}

static pthread_t sweeper;
static bool has_sweeper;

static bool may_sample(void)
{
    if (!bridge->follows_heap())
        return false;
    if (!JVMTI(AddCapabilities, &capabilities)) {
        WARN("Java objects are not seen, because this JVM is older than 11 or another agent "
             "samples its heap");
        return false;
    }
    if (hotspot->young_collections_keep_weak)
        WARN("Of Java objects, only those that refer to no other are seen, such as the bytes of "
             "strings, because generational ZGC keeps what is watched alive for longer");
    return true;
}

static bool start_sampling(void)
{
    uint64_t share = hotspot->max_heap_bytes / SAMPLES_PER_HEAP;
    interval_bytes = (jint)fmax(MIN_INTERVAL_BYTES, fmin((double)share, MAX_INTERVAL_BYTES));
    return JVMTI(SetHeapSamplingInterval, interval_bytes) &&
           jvm_enable(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH) &&
           jvm_enable(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
}

// With no samples, the sweeper still looks for OutOfMemoryErrors.
void objects_start(JNIEnv *env)
{
    if (has_sweeper) // That of an earlier attach, which is about to end.
        pthread_join(sweeper, NULL);
    has_sweeper = false;
    if ((ledger_name = bridge->pin()))
        bridge->unpin();
    if (!hotspot->collections) {
        WARN("Java objects are not seen, because this JVM's heap is laid out in an unknown way");
        return;
    }
    bool samples = may_sample();
    errors_start(env);
    if (samples)
        walks_start(env);
    has_sweeper = jvm_start_thread(env, sweep_after_pauses, &sweeper);
    bool runs = has_sweeper && jvm_enable(JVMTI_EVENT_VM_DEATH);
    if (samples && !(runs && start_sampling()))
        WARN("Java objects are not seen, because the thread that follows them could not start");
}
