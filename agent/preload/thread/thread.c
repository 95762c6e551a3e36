#include "preload/thread/thread.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"

#include <errno.h>
#include <pthread.h>

enum { MAX_LIVENESS_PROBES = 16 };

static struct thread without_state;
static struct thread muted = {GATE_BUSY};
static const _Atomic uint32_t stopped_clock;

PER_THREAD struct thread *thread_current = &without_state;
const _Atomic uint32_t *thread_clock = &stopped_clock;

static PER_PROCESS _Atomic(struct thread *) threads;
static PER_PROCESS _Atomic(struct thread *) next_to_probe;

static void never_called(void)
{
}

// The program's ifunc resolvers may call hooks before the loader has filled in thread-local
// variables. This one runs earlier still, and mutes the thread until the loader does.
__attribute__((used)) static __typeof__(&never_called) mute_while_relocating(void)
{
    if (!*(struct thread *volatile *)&thread_current)
        thread_current = &muted;
    return never_called;
}
static void resolved_early(void) __attribute__((ifunc("mute_while_relocating")));
__attribute__((used)) static void (*const keep_resolver)(void) = resolved_early;

static bool take_over(struct thread *thread, int32_t previous_id)
{
    return previous_id != 0 && atomic_compare_exchange_strong(&thread->id, &previous_id, 0);
}

// No destructor can tell when a thread is done allocating, so states are reclaimed afterwards.
// An owner that had this thread's control block has ended, and its memos fit this very stack.
static struct thread *find_abandoned(void)
{
    for (struct thread *thread = threads; thread; thread = thread->next) {
        int32_t id = thread->id;
        if (thread->control_block == pthread_self() && take_over(thread, id))
            return thread;
    }
    struct thread *thread = next_to_probe;
    for (uint32_t probes = 0; probes < MAX_LIVENESS_PROBES && probes < process_thread_count;
         probes++) {
        thread = thread && thread->next ? thread->next : threads;
        if (!thread)
            break;
        next_to_probe = thread;
        int32_t id = thread->id;
        if (raw_syscall(SYS_tgkill, process.pid, id, 0) == -ESRCH && take_over(thread, id)) {
            memo_forget(&thread->memos);
            return thread;
        }
    }
    return NULL;
}

static struct thread *create(void)
{
    struct thread *thread = memory_take(sizeof *thread);
    if (!thread || !tally_start(&thread->tally) || !memo_start(&thread->memos)) {
        memory_give_back(thread, sizeof *thread);
        return NULL;
    }
    thread->number = process_thread_count++;
    thread->next = threads;
    while (!atomic_compare_exchange_weak(&threads, &thread->next, thread)) {
    }
    return thread;
}

static struct thread *adopt(void)
{
    struct thread *thread = find_abandoned();
    if (!thread && !(thread = create())) {
        pages_note_loss(LOSS_THREADS);
        return NULL;
    }
    int32_t id = (int32_t)raw_syscall(SYS_gettid);
    bounds_start(&thread->stack);
    thread->owner_site = 0;
    thread->gate = GATE_BUSY;
    thread->control_block = pthread_self();
    thread->id = id;
    return thread;
}

struct thread *thread_occupy(void)
{
    struct thread *thread = thread_current;
    if (thread == &without_state) {
        unsigned long mask = raw_block_signals();
        thread = adopt();
        thread_current = thread ? thread : &without_state;
        raw_restore_signals(mask);
    }
    if (thread)
        thread->gate = GATE_BUSY;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

void thread_catch_up(struct thread *thread)
{
    uint32_t tick = load_relaxed(thread_clock);
    if (thread->tally.tick != tick)
        tally_advance(&thread->tally, tick);
    uint32_t epoch = process_epoch;
    if (thread->epoch != epoch)
        memo_forget(&thread->memos);
    thread->epoch = epoch;
}

struct thread *thread_mute(void)
{
    struct thread *previous = thread_current;
    thread_current = &muted;
    atomic_signal_fence(memory_order_seq_cst);
    return previous;
}

void thread_unmute(struct thread *previous)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread_current = previous;
}

void thread_note_refusal(void)
{
    if (thread_is_counting())
        pages_note_loss(LOSS_INTERRUPTED);
}

void thread_start_afresh(void)
{
    thread_clock = ledger ? &ledger->tick : &stopped_clock;
    process_epoch++;
    thread_unmute(&without_state);
}
