#include "preload/thread/thread.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

enum { MAX_LIVENESS_PROBES = 16 };

static struct thread without_state;
static struct thread muted = {GATE_BUSY};
static const _Atomic uint64_t stopped_clock;

PER_THREAD struct thread *thread_current = &without_state;
const _Atomic uint64_t *thread_clock = &stopped_clock;

static UNTIL_FORK _Atomic(struct thread *) threads;
static UNTIL_FORK _Atomic(struct thread *) next_to_probe;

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
            thread->epoch--; // Its memos are of another stack.
            return thread;
        }
    }
    return NULL;
}

static struct thread *create(void)
{
    struct thread *thread = memory_take_until_fork(sizeof *thread);
    if (!thread)
        return NULL;
    thread->epoch = process_epoch - 1;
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

static bool start_tables(struct thread *thread)
{
    unsigned long mask = raw_block_signals();
    bool started =
        (thread->memos.edges || memo_start(&thread->memos)) && tally_start(&thread->tally);
    raw_restore_signals(mask);
    if (!started)
        pages_note_loss(LOSS_THREADS);
    return started;
}

bool thread_catch_up(struct thread *thread)
{
    // The epoch is read before the phase, because whoever stops the counting writes them in the
    // other order.
    uint32_t epoch = process_epoch;
    if (!process_is_monitored() || (!thread->tally.index && !start_tables(thread)))
        return false;
    uint64_t clock = load_relaxed(thread_clock);
    if (thread->tally.tick != (uint32_t)clock)
        tally_advance(&thread->tally, (uint32_t)clock);
    if (thread->epoch != epoch)
        memo_forget(&thread->memos);
    thread->epoch = epoch;
    // Without a recorder nothing more will change, so every call has to look at the time.
    thread->clock = watch_has_ended(clock >> 32) ? 0 : clock;
    return true;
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
    thread_clock = ledger ? (const void *)&ledger->tick : &stopped_clock;
    process_epoch++;
    thread_unmute(&without_state);
}

bool thread_clear_all(void)
{
    if (process_is_pinned())
        return false;
    for (const struct thread *thread = threads; thread; thread = thread->next)
        if (__atomic_load_n(&thread->gate, __ATOMIC_ACQUIRE) == GATE_BUSY)
            return false;
    atomic_thread_fence(memory_order_seq_cst);
    for (struct thread *thread = threads; thread; thread = thread->next)
        memset(&thread->tally, 0, offsetof(struct thread, next) - offsetof(struct thread, tally));
    return true;
}
