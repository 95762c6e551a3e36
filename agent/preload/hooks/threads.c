// Threads, from their creation until they have both finished and been joined or detached.
#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/handles/table.h"
#include "preload/handles/track.h"
#include "preload/life/sandbox.h"
#include "preload/thread/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>

enum { NAME_BYTES = 16 };

// Bits of a handle's state. With both, the thread holds nothing.
enum { DETACHED = 1, FINISHED = 2 };

struct entry {
    void *routine;
    void *argument;
};

// Either the creator or the new thread may run first, and each may at once use the other's id. So
// the first to get here adds the handle, and the second frees this. Each has a pin on it.
struct birth {
    lock_word lock;
    struct entry entry;
    uint32_t site;
    bool detached;
    bool added;
    char name[NAME_BYTES];
};

// Its destructor runs however a thread ends, and needs no frame of the agent's under the thread's.
static pthread_key_t ending_key;
static bool has_ending_key;

// For the main thread, which has no handle.
static PER_THREAD char own_name[NAME_BYTES];

static struct handle_name name_of(pthread_t id)
{
    return (struct handle_name){FAMILY_THREAD, 0, ~(uint64_t)id};
}

static struct handle_identity identify(pthread_t id)
{
    struct handle_identity identity = {0};
    struct thread *thread = thread_enter();
    if (!thread)
        return identity;
    struct handle *handle = table_lock(name_of(id));
    if (handle) {
        identity = rows_identify(handle);
        table_unlock(handle);
    }
    thread_leave(thread);
    return identity;
}

// An id is reused as soon as its thread is gone, so the handle is identified before the real call.
static void advance(struct handle_identity identity, unsigned progress)
{
    struct thread *thread = identity.handle ? thread_enter() : NULL;
    if (!thread)
        return;
    struct handle *handle = table_lock(identity.name);
    bool gone = false;
    if (handle == identity.handle && handle->generation == identity.generation) {
        handle->state |= progress;
        gone = handle->state == (DETACHED | FINISHED);
        if (!gone && progress == FINISHED) {
            rows_begin_change(handle)->flags |= ROW_FINISHED;
            rows_end_change(handle);
        }
    }
    if (handle)
        table_unlock(handle);
    if (gone)
        table_remove_same(identity);
    thread_leave(thread);
}

static void note_ending(void *unused)
{
    (void)unused;
    advance(identify(pthread_self()), FINISHED);
}

static void create_ending_key(void)
{
    has_ending_key = pthread_key_create(&ending_key, note_ending) == 0;
}

// A new thread has its creator's name. A sandbox might forbid asking the kernel for it.
static void copy_own_name(char name[NAME_BYTES])
{
    struct handle *handle = table_lock(name_of(pthread_self()));
    struct label label = track_label(
        LABEL_TEXT, *own_name ? own_name : program_invocation_short_name, NAME_BYTES - 1);
    if (handle)
        label = (struct label){LABEL_TEXT, handle->row->label, handle->row->label_bytes};
    memcpy(name, label.text, label.bytes < NAME_BYTES ? label.bytes : 0);
    if (handle)
        table_unlock(handle);
}

static bool is_detached(const pthread_attr_t *options)
{
    int state = PTHREAD_CREATE_JOINABLE;
    pthread_attr_getdetachstate(options, &state);
    return state == PTHREAD_CREATE_DETACHED;
}

// Asking libc each time would lock and allocate.
static _Atomic bool detached_by_default;

HOOK(int, pthread_setattr_default_np, const pthread_attr_t *options)
{
    int error = REAL(pthread_setattr_default_np)(options);
    if (error == 0)
        detached_by_default = is_detached(options);
    return error;
}

// NULL if the thread is not to be followed.
static struct birth *prepare_birth(uint32_t site, struct entry entry, const pthread_attr_t *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (site)
        pthread_once(&once, create_ending_key);
    struct thread *thread = site && has_ending_key ? thread_enter() : NULL;
    if (!thread)
        return NULL;
    int pins = process_pin() + process_pin();
    struct birth *birth = pins == 2 ? memory_take(sizeof *birth) : NULL;
    for (; !birth && pins > 0; pins--)
        process_unpin();
    if (birth) {
        *birth =
            (struct birth){0, entry, site, options ? is_detached(options) : detached_by_default};
        copy_own_name(birth->name);
    }
    thread_leave(thread);
    return birth;
}

// `id` is read only if the new thread has yet to run the program's code, which might free it.
static void meet(struct thread *thread, struct birth *birth, const pthread_t *id)
{
    if (!lock_take(&birth->lock))
        return;
    if (birth->added) {
        lock_drop(&birth->lock);
        memory_give_back(birth, sizeof *birth);
        return;
    }
    struct ledger_row facts = {.kind = KIND_THREAD, .site = birth->site};
    struct handle *handle =
        track_make(thread, name_of(*id), &facts, track_label(LABEL_TEXT, birth->name, NAME_BYTES));
    if (handle) {
        handle->state = birth->detached ? DETACHED : 0;
        table_insert(handle);
    }
    birth->added = true;
    lock_drop(&birth->lock);
}

static void end_creating(struct birth *birth, const pthread_t *id, bool created)
{
    if (!birth)
        return;
    struct thread *thread = thread_enter();
    if (thread && created)
        meet(thread, birth, id);
    else if (thread)
        memory_give_back(birth, sizeof *birth);
    if (thread)
        thread_leave(thread);
    process_unpin();
    if (!created)
        process_unpin();
}

static void publish_id(const struct thread *thread)
{
    struct handle *handle = table_lock(name_of(pthread_self()));
    if (!handle)
        return;
    rows_begin_change(handle)->thread_id = (uint32_t)thread->id;
    rows_end_change(handle);
    table_unlock(handle);
}

static struct entry note_start(struct birth *birth)
{
    struct entry entry = birth->entry;
    struct thread *thread = thread_enter();
    process_unpin();
    if (!thread)
        return entry;
    meet(thread, birth, &(pthread_t){pthread_self()});
    publish_id(thread);
    thread_leave(thread);
    // With many keys in use, this allocates.
    int saved_errno = errno;
    struct thread *previous = thread_mute();
    pthread_setspecific(ending_key, &ending_key);
    thread_unmute(previous);
    errno = saved_errno;
    return entry;
}

__attribute__((used)) static void *enter_thread(long argument[6])
{
    struct entry entry = note_start((struct birth *)argument[0]);
    argument[0] = (long)entry.argument;
    return entry.routine;
}

// Jumps to the program's routine, so that its stack is exactly as it would have been.
INTERNAL void threads_start(void);
__asm__(ARCH_FUNCTION("threads_start", ARCH_DIVERT("enter_thread")));

// Both interfaces return zero for success, and a thrd_t is a pthread_t.
_Static_assert(thrd_success == 0 && sizeof(thrd_t) == sizeof(pthread_t), "C11 threads");

#define CREATING(function, parameters, arguments, options)                                 \
    HOOK(int, function, UNWRAP parameters, void *routine, void *argument)                  \
    {                                                                                      \
        struct acquisition acquisition = track_begin(THIS_CALL, KIND_THREAD);              \
        struct birth *birth =                                                              \
            prepare_birth(acquisition.site, (struct entry){routine, argument}, options);   \
        int error = birth ? REAL(function)(UNWRAP arguments, (void *)threads_start, birth) \
                          : REAL(function)(UNWRAP arguments, routine, argument);           \
        end_creating(birth, id, error == 0);                                               \
        track_end_use(acquisition);                                                        \
        return error;                                                                      \
    }

CREATING(pthread_create, (pthread_t * id, const pthread_attr_t *options), (id, options), options)
CREATING(thrd_create, (thrd_t * id), (id), NULL)

#define ADVANCING(function, parameters, arguments, progress) \
    HOOK(int, function, UNWRAP parameters)                   \
    {                                                        \
        struct handle_identity identity = identify(id);      \
        int error = REAL(function) arguments;                \
        if (error == 0)                                      \
            advance(identity, progress);                     \
        return error;                                        \
    }
#define JOINING(...) ADVANCING(__VA_ARGS__, DETACHED | FINISHED)

ADVANCING(pthread_detach, (pthread_t id), (id), DETACHED)
ADVANCING(thrd_detach, (thrd_t id), (id), DETACHED)
JOINING(pthread_join, (pthread_t id, void **result), (id, result))
JOINING(pthread_tryjoin_np, (pthread_t id, void **result), (id, result))
JOINING(pthread_timedjoin_np, (pthread_t id, void **result, const void *until), (id, result, until))
JOINING(pthread_clockjoin_np, (pthread_t id, void **result, clockid_t clock, const void *until),
        (id, result, clock, until))
JOINING(thrd_join, (thrd_t id, int *result), (id, result))

static void rename_thread(pthread_t id, const char *name)
{
    if (id == pthread_self())
        strncpy(own_name, name, NAME_BYTES - 1);
    track_relabel(name_of(id), track_label(LABEL_TEXT, name, NAME_BYTES - 1));
}

HOOK(int, pthread_setname_np, pthread_t id, const char *name)
{
    int error = REAL(pthread_setname_np)(id, name);
    if (error == 0)
        rename_thread(id, name);
    return error;
}

HOOK(int, prctl, int option, const char *second, long third, long fourth, long fifth)
{
    sandbox_entering(SYS_prctl, (const long[]){option, (long)second, third});
    int result = REAL(prctl)(option, second, third, fourth, fifth);
    if (option == PR_SET_NAME && result == 0)
        rename_thread(pthread_self(), second);
    return result;
}
