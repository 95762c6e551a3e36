#include "preload/life/life.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/handles/inheritance.h"
#include "preload/heap/block_map.h"
#include "preload/life/detach.h"
#include "preload/life/ending.h"
#include "preload/life/patching.h"
#include "preload/life/registration.h"
#include "preload/loader/hook.h"
#include "preload/loader/relocation.h"
#include "preload/stack/modules.h"
#include "preload/stack/runtime.h"
#include "preload/thread/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has_started_before;
static bool was_monitored;
static bool has_ever_counted;
static PER_THREAD bool forking_inside_hook;

INTERNAL char __start_tenure_per_process[];
INTERNAL char __stop_tenure_per_process[];
INTERNAL char __start_tenure_until_fork[];
INTERNAL char __stop_tenure_until_fork[];

static bool start_in_first_process(void)
{
    has_started_before = true;
    hook_bind_agent_to_libc();
    return registration_configure() &&
           raw_syscall(SYS_madvise, &process_page, sizeof process_page, MADV_WIPEONFORK) == 0 &&
           registration_send(0);
}

// A hook that the fork interrupted may still look at the gate of `parents_state`.
static bool start_in_child(const struct thread *parents_state)
{
    memset(__start_tenure_per_process, 0,
           (size_t)(__stop_tenure_per_process - __start_tenure_per_process));
    memset(__start_tenure_until_fork, 0,
           (size_t)(__stop_tenure_until_fork - __start_tenure_until_fork));
    memory_drop_after_fork(parents_state, sizeof *parents_state);
    struct ledger_header *parent = pages_set_aside();
    was_monitored &= !process.has_left;
    bool registered = was_monitored && !process.confined && registration_send(process.image);
    if (was_monitored && !registered)
        parent->losses[LOSS_CHILDREN]++;
    if (!registered)
        detach_inherit(parent);
    return registered;
}

static void start(void (*install_hooks)(void))
{
    int saved_errno = errno;
    struct thread *previous = thread_mute();
    process.pid = (pid_t)raw_syscall(SYS_getpid);
    was_monitored = has_started_before ? start_in_child(previous) : start_in_first_process();
    if (was_monitored && install_hooks)
        install_hooks();
    if (was_monitored)
        detach_arm();
    process_page.phase = was_monitored ? PHASE_MONITORED : PHASE_OFF;
    thread_start_afresh();

    struct thread *thread = thread_enter();
    if (thread) {
        memory_publish();
        runtime_inherit();
        block_map_publish();
        modules_publish_loaded(thread);
        inheritance_receive(thread);
        patching_publish(thread);
        thread_leave(thread);
    }
    inheritance_discard();
    pages_drop_parent();
    errno = saved_errno;
}

bool life_ensure_started(void)
{
    enum phase new = PHASE_NEW;
    if (process_page.phase == PHASE_NEW && !process.has_given_up &&
        atomic_compare_exchange_strong(&process_page.phase, &new, PHASE_STARTING))
        start(NULL);
    return process_is_monitored();
}

// Not inlined, or the address of a thread-local variable could be loaded too soon.
static __attribute__((noinline)) struct thread *enter_relocated(void)
{
    struct thread *thread = NULL;
    do {
        if (thread_is_busy())
            return NULL;
        life_ensure_started();
        detach_consider();
        if (!process_is_monitored() || !(thread = thread_occupy()))
            return NULL;
        // It changes if a signal handler forks here and this is now the child.
    } while (thread != thread_current);
    if (thread_catch_up(thread))
        return thread;
    thread_leave(thread);
    return NULL;
}

struct thread *thread_enter_slowly(void)
{
    relocation_ensure();
    return enter_relocated();
}

bool life_is_dormant(void)
{
    return !has_ever_counted && image_agent_came_late();
}

bool life_start_late(void (*install_hooks)(void))
{
    process_page.phase = PHASE_STARTING;
    has_started_before = false; // An earlier attempt may have failed.
    process.was_attached = true;
    start(install_hooks);
    has_ever_counted |= process_is_monitored();
    return process_is_monitored();
}

// A signal handler may fork in the middle of a hook, and the child may return into that hook.
// Such a child keeps the agent's memory, and is not monitored.
static void set_wiped_on_fork(bool wiped)
{
    memory_set_wiped_on_fork(wiped);
    raw_syscall(SYS_madvise, &process_page, sizeof process_page,
                wiped ? MADV_WIPEONFORK : MADV_KEEPONFORK);
}

void life_before_fork(void)
{
    forking_inside_hook = process_finishes_calls() && thread_is_busy();
    if (forking_inside_hook)
        set_wiped_on_fork(false);
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    process_expect_child();
    inheritance_prepare();
    thread_leave(thread);
}

void life_after_fork_in_parent(void)
{
    if (forking_inside_hook)
        set_wiped_on_fork(true);
    inheritance_discard();
}

// Registering here, not at the first hook, comes before the child can sandbox itself.
void life_after_fork_in_child(void)
{
    bool kept_parents_state = process_page.phase == PHASE_MONITORED && process_is_borrowed();
    if (kept_parents_state) {
        pages_note_loss(LOSS_CHILDREN);
        pages_disconnect();
        process_give_up();
    }
    life_ensure_started();
}

void life_finish_starting(void)
{
    static bool finished;
    bool monitored = finished || life_ensure_started();
    // A library that does not need libc may be initialised before it, and libc then sets `environ`.
    if (environ)
        registration_export_address();
    if (finished || !monitored)
        return;
    finished = true;
    struct thread *previous = thread_mute();
    ending_watch();
    pthread_atfork(life_before_fork, life_after_fork_in_parent, life_after_fork_in_child);
    memory_prepare_for_limits();
    thread_unmute(previous);
}
