#include "preload/core/process.h"

#include "ledger/raw_syscall.h"
#include "preload/core/ending.h"
#include "preload/core/memory.h"
#include "preload/core/pages.h"
#include "preload/core/registration.h"
#include "preload/core/thread.h"
#include "preload/handles/inheritance.h"
#include "preload/heap/block_map.h"
#include "preload/loader/hook.h"
#include "preload/stack/modules.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum phase { PHASE_NEW, PHASE_STARTING, PHASE_MONITORED, PHASE_OFF };

// The kernel wipes this page in a child, so even a fork that runs no handlers is noticed.
static struct {
    _Alignas(ARCH_MAX_PAGE_BYTES) _Atomic enum phase phase;
} life;

struct process process;
static bool has_started_before;
static bool was_monitored;
static bool was_attached;
static bool has_given_up; // Children then make no system call at all.
static PER_THREAD bool forking_inside_hook;

INTERNAL char __start_tenure_per_process[];
INTERNAL char __stop_tenure_per_process[];

static bool start_in_first_process(void)
{
    has_started_before = true;
    hook_bind_agent_to_libc();
    return registration_configure() &&
           raw_syscall(SYS_madvise, &life, sizeof life, MADV_WIPEONFORK) == 0 &&
           registration_send(0);
}

// A hook that the fork interrupted may still look at the gate of `parents_state`.
static bool start_in_child(const struct thread *parents_state)
{
    memset(__start_tenure_per_process, 0,
           (size_t)(__stop_tenure_per_process - __start_tenure_per_process));
    memory_drop_after_fork(parents_state, sizeof *parents_state);
    struct ledger_header *parent = pages_set_aside();
    bool registered = was_monitored && !process.confined && registration_send(process.image);
    if (was_monitored && !registered)
        parent->losses[LOSS_CHILDREN]++;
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
    life.phase = was_monitored ? PHASE_MONITORED : PHASE_OFF;
    thread_start_afresh();

    struct thread *thread = thread_enter();
    if (thread) {
        memory_publish();
        block_map_publish();
        modules_publish_loaded(thread);
        inheritance_receive(thread);
        thread_leave(thread);
    }
    inheritance_discard();
    pages_drop_parent();
    errno = saved_errno;
}

bool process_ensure_started(void)
{
    enum phase new = PHASE_NEW;
    if (life.phase == PHASE_NEW && !has_given_up &&
        atomic_compare_exchange_strong(&life.phase, &new, PHASE_STARTING))
        start(NULL);
    return process_is_monitored();
}

bool process_is_dormant(void)
{
    return !was_attached && image_agent_came_late();
}

bool process_start_late(void (*install_hooks)(void))
{
    life.phase = PHASE_STARTING;
    has_started_before = false; // An earlier attempt may have failed.
    start(install_hooks);
    return was_attached = process_is_monitored();
}

bool process_is_monitored(void)
{
    return life.phase == PHASE_MONITORED;
}

void process_give_up(void)
{
    if (atomic_exchange(&life.phase, PHASE_OFF) == PHASE_MONITORED)
        pages_note_loss(LOSS_STOPPED);
    has_given_up = true;
    thread_epoch++;
}

bool process_is_borrowed(void)
{
    return raw_syscall(SYS_getpid) != process.pid;
}

// A signal handler may fork in the middle of a hook, and the child may return into that hook.
// Such a child keeps the agent's memory, and is not monitored.
static void set_wiped_on_fork(bool wiped)
{
    memory_set_wiped_on_fork(wiped);
    raw_syscall(SYS_madvise, &life, sizeof life, wiped ? MADV_WIPEONFORK : MADV_KEEPONFORK);
}

void process_expect_child(void)
{
    if (process_is_monitored())
        ledger->children_started++;
}

void process_before_fork(void)
{
    forking_inside_hook = process_is_monitored() && thread_is_busy();
    if (forking_inside_hook)
        set_wiped_on_fork(false);
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    process_expect_child();
    inheritance_prepare();
    thread_leave(thread);
}

void process_after_fork_in_parent(void)
{
    if (forking_inside_hook)
        set_wiped_on_fork(true);
    inheritance_discard();
}

// Registering here, not at the first hook, comes before the child can sandbox itself.
void process_after_fork_in_child(void)
{
    bool kept_parents_state = life.phase == PHASE_MONITORED && process_is_borrowed();
    if (kept_parents_state) {
        pages_note_loss(LOSS_CHILDREN);
        pages_disconnect();
        process_give_up();
    }
    process_ensure_started();
}

void process_finish_starting(void)
{
    static bool finished;
    bool monitored = finished || process_ensure_started();
    // A library that does not need libc may be initialised before it, and libc then sets `environ`.
    if (environ)
        registration_export_address();
    if (finished || !monitored)
        return;
    finished = true;
    struct thread *previous = thread_mute();
    ending_watch();
    pthread_atfork(process_before_fork, process_after_fork_in_parent, process_after_fork_in_child);
    memory_prepare_for_limits();
    thread_unmute(previous);
}
