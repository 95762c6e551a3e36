// Each thread's state, and the gate through which a hook reaches it.
#pragma once

#include "preload/base/bounds.h"
#include "preload/base/process.h"
#include "preload/thread/buckets.h"
#include "preload/thread/escape.h"
#include "preload/thread/journal.h"
#include "preload/thread/memo.h"
#include "preload/thread/tally.h"

// A fork wipes the state, which shuts the gate.
enum gate { GATE_SHUT, GATE_OPEN, GATE_BUSY };

// When a thread has ended, a new one takes over its state, with all that it has learnt.
// A state outlasts a detach, as its thread may look at the gate at any time, but its tables do not.
struct thread {
    enum gate gate;
    uint32_t epoch;
    uint64_t clock; // As it was last seen.
    struct stack_bounds stack;

    struct tally tally; // A detach clears all from here up to `next`.
    struct memo_cache memos;
    struct bucket_cache buckets;

    uint32_t owner_site;         // The site of the handle that a hooked call is now acquiring.
    bool has_resized;            // If not, a resize that ends now began before a detach.
    struct handle *spare_handle; // Vacant, with the shortest row: saves two locks.
    struct journal definitions;
    struct journal events;
    struct trace trace;

    struct thread *next;
    uint32_t number;
    _Atomic uintptr_t control_block; // The owner's pthread_t,
    _Atomic int32_t id;              // and its id, or zero during a takeover.
};

INTERNAL PER_THREAD struct thread *thread_current;

// The ledger's tick and watch, as one word. Never NULL.
INTERNAL const _Atomic uint64_t *thread_clock;

// Any hook may be the one that has to start the agent, so the top layer defines this: see life.c.
struct thread *thread_enter_slowly(void);

// Its two steps. The first gives the thread a state, or returns NULL, and marks the gate busy.
// The second fails if counting has stopped meanwhile.
struct thread *thread_occupy(void);
bool thread_catch_up(struct thread *thread);

// NULL if the call is not to be counted: the process is not monitored, or the agent itself made
// the call, or a signal handler that interrupted the agent did. Keeps errno, as must all that
// runs until thread_leave. Nothing between the two may call the program's code or block.
ALWAYS_INLINE struct thread *thread_enter(void)
{
    ESCAPE_WATCH_FRAME();
    struct thread *thread = thread_current;
    if (unlikely(thread->gate != GATE_OPEN))
        return thread_enter_slowly();
    thread->gate = GATE_BUSY;
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(thread->clock != load_relaxed(thread_clock) ||
                 thread->epoch != load_relaxed(&process_epoch))) {
        thread->gate = GATE_OPEN;
        return thread_enter_slowly();
    }
    return thread;
}

ALWAYS_INLINE void thread_leave(struct thread *thread)
{
    ASSERT(locks_held.count == 0 && !thread->buckets.locked);
    // A detach that sees this clears the thread's tables.
    __atomic_store_n(&thread->gate, GATE_OPEN, __ATOMIC_RELEASE);
}

// Between these, the calling thread's hooks count nothing. Unlike after thread_enter, it may
// block and call anything. They nest.
struct thread *thread_mute(void);
void thread_unmute(struct thread *previous);

// Whether the calling thread is inside the agent already, as a signal handler may find it.
static inline bool thread_is_busy(void)
{
    return thread_current->gate == GATE_BUSY;
}

// Whether it is between thread_enter and thread_leave, rather than muted.
static inline bool thread_is_counting(void)
{
    return thread_is_busy() && load_relaxed(&thread_current->control_block);
}

// Notes a loss if thread_enter refused because a signal handler had interrupted a hook.
void thread_note_refusal(void);

// Once a process has registered, or failed to: forgets any state of its parent's.
void thread_start_afresh(void);

// Once counting has stopped: makes every state forget its tables, unless one is still in use.
bool thread_clear_all(void);
