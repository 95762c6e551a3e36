#include "preload/life/detach.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/life/rebinding.h"
#include "preload/life/registration.h"
#include "preload/loader/loader_lock.h"
#include "preload/thread/thread.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum {
    RETRY_MS = 10,
    CHILD_DELAY_MS = 100, // Most children exec or exit sooner.
    // A signal handler may block for good in the middle of a hook. After this long the hooks are
    // removed anyway, and the tables stay.
    PATIENCE_MS = 3000,
};

INTERNAL char __start_tenure_per_process[];
INTERNAL char __stop_tenure_per_process[];

static _Atomic bool has_hooks;
static UNTIL_FORK _Atomic bool has_memory;
static UNTIL_FORK _Atomic bool is_stepping;
static UNTIL_FORK _Atomic int64_t next_step_ms;
static UNTIL_FORK int64_t left_ms;
static PER_PROCESS int64_t outage_began_ms;

static int64_t now_ms(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void nap(long milliseconds)
{
    struct timespec left = {.tv_nsec = milliseconds * 1000000};
    raw_syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &left);
}

static bool is_under_way(void)
{
    // A filter that has stopped the counting forbids the steps too.
    if (process.has_given_up && process.confined)
        return false;
    if (process.has_left)
        return has_hooks || has_memory;
    return ledger && watch_has_ended(ledger->watch);
}

// An outage is timed from the first call that notices it. A successor's watch ends it.
static bool has_given_up_waiting(void)
{
    uint32_t gone = WATCH_GONE;
    if (atomic_compare_exchange_strong(&ledger->watch, &gone, WATCH_MISSED))
        outage_began_ms = now_ms();
    uint32_t missed = WATCH_MISSED;
    return now_ms() - outage_began_ms >= (int64_t)ledger->outage_ms &&
           atomic_compare_exchange_strong(&ledger->watch, &missed, WATCH_LEAVE);
}

static void stop_counting(void)
{
    process.has_left = true;
    process_page.phase = PHASE_OFF;
    process_epoch++;
    left_ms = now_ms();
    // The gate has no fence, so a thread that missed the epoch needs time for its mark to be seen.
    nap(1);
}

static void drop_memory(void)
{
    memory_drop_at_detach();
    pages_drop_at_detach();
    memset(__start_tenure_per_process, 0,
           (size_t)(__stop_tenure_per_process - __start_tenure_per_process));
    has_memory = false;
}

static void drop_hooks(void)
{
    if (!loader_lock_try())
        return;
    // An attach holds that lock too, and may have just had it.
    if (process.has_left) {
        rebinding_remove();
        has_hooks = false;
    }
    loader_lock_drop();
}

static void step(void)
{
    if (!process.has_left && has_given_up_waiting())
        registration_tell_of_loss();
    if (!process.has_left && ledger->watch == WATCH_LEAVE)
        stop_counting();
    if (process.has_left && has_memory && thread_clear_all())
        drop_memory();
    if (process.has_left && has_hooks && (!has_memory || now_ms() - left_ms > PATIENCE_MS))
        drop_hooks();
}

void detach_consider(void)
{
    if (likely(!is_under_way()) || now_ms() < next_step_ms || process_is_borrowed())
        return;
    int saved_errno = errno;
    unsigned long mask = raw_block_signals();
    if (!atomic_exchange(&is_stepping, true)) {
        struct thread *previous = thread_mute();
        if (is_under_way())
            step();
        thread_unmute(previous);
        next_step_ms = now_ms() + RETRY_MS;
        is_stepping = false;
    }
    raw_restore_signals(mask);
    errno = saved_errno;
}

bool detach_finish(void)
{
    for (int waited_ms = 0; is_under_way() && waited_ms < PATIENCE_MS; waited_ms += RETRY_MS) {
        detach_consider();
        if (!process.has_left && ledger->watch == WATCH_MISSED)
            ledger->outage_ms = 0;
        if (is_under_way())
            nap(RETRY_MS);
    }
    return !process.has_left || !has_memory;
}

void detach_arm(void)
{
    process.has_left = false;
    has_hooks = has_memory = true;
}

void detach_inherit(const struct ledger_header *parent)
{
    if (parent && watch_has_ended(parent->watch))
        process.has_left = true;
    if (process.has_left && has_hooks)
        next_step_ms = now_ms() + CHILD_DELAY_MS;
}
