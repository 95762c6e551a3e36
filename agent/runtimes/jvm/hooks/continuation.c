#include "preload/base/process.h"
#include "preload/handles/track.h"
#include "preload/stack/sites.h"
#include "preload/thread/thread.h"
#include "runtimes/jvm/allowance.h"
#include "runtimes/jvm/hooks/java.h"

#include <errno.h>

UNTIL_FORK _Atomic(java_stack_reader *) java_read_stack;
PER_THREAD const struct java_stack *java_starting_thread;

// The sites of drivers' sockets. One that is displaced only costs time.
static PER_PROCESS _Atomic uint32_t driver_socket_sites[256];
static PER_PROCESS _Atomic uint32_t accepted_socket_sites[64]; // Likewise.

// In a tight JDBC loop, last-use stacks would cost more than all the rest, and statements and
// leases have stacks of their own. A server writes to its clients at every request, and to little
// purpose here, since they are in no pool.
static bool skips_use(uint32_t socket_site, uint32_t tick)
{
    enum { STACKS_PER_TICK = 64, REPLIES_EACH_SECOND = 16 };
    static struct allowance replies;
    static PER_THREAD uint32_t counted_tick;
    static PER_THREAD uint32_t writes;
    if (accepted_socket_sites[socket_site % COUNT_OF(accepted_socket_sites)] == socket_site)
        return !allowance_take(&replies, REPLIES_EACH_SECOND);
    if (driver_socket_sites[socket_site % COUNT_OF(driver_socket_sites)] != socket_site)
        return false;
    writes = tick == counted_tick ? writes + 1 : 1;
    counted_tick = tick;
    return writes > STACKS_PER_TICK;
}

// One native stack serves every Java caller, so its memo names whichever owner came first.
static uint32_t with_present_owner(struct thread *thread, uint32_t site)
{
    const struct ledger_site *record = journal_site(site);
    if (record->owner == thread->owner_site || !record->owner)
        return site;
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key key = sites_key_of(record, frames);
    key.owner = thread->owner_site;
    return sites_intern(thread, key);
}

// The JVM may hold its own locks when it calls, and an allocator that maps memory holds its.
static bool was_called_from_java(const struct site_key *key, const uintptr_t *frame)
{
    return key->depth > 0 && key->frames[key->depth - 1] == LEDGER_FRAME_GENERATED &&
           !image_contains(&java_virtual_machine.image, frame[1]) &&
           (key->kind != KIND_MMAP || key->depth <= 2) && !process_is_borrowed();
}

// The JVM may keep the thread waiting, so this happens outside the gate.
static bool read_stack(struct thread *thread, enum kind kind, struct java_stack *stack)
{
    if (!process_pin())
        return false;
    int saved_errno = errno;
    thread_leave(thread);
    bool known = java_read_stack(kind, stack);
    errno = saved_errno;
    if (!thread_enter()) {
        thread_occupy(); // The caller still has to finish, whether or not that counts.
        known = false;
    }
    process_unpin();
    return known;
}

// Keeps the first `key.depth` native frames.
static uint32_t join(struct thread *thread, struct site_key key, const struct runtime_stack *stack)
{
    uint32_t frames[LEDGER_MAX_DEPTH];
    uint32_t room = LEDGER_MAX_DEPTH - key.depth;
    uint32_t taken = stack->depth < room ? stack->depth : room;
    memcpy(mempcpy(frames, key.frames, key.depth * sizeof *frames), stack->frames,
           taken * sizeof *frames);
    key.frames = frames;
    key.depth += taken;
    key.flags &= SITE_ESTIMATED;
    key.flags |= stack->truncated || taken < stack->depth ? SITE_TRUNCATED : 0;
    return sites_intern(thread, key);
}

static __attribute__((noinline)) uint32_t with_java_frames(struct thread *thread,
                                                           const uintptr_t *frame, uint32_t site)
{
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key key = sites_key_of(journal_site(site), frames);
    if (key.kind == KIND_THREAD && java_starting_thread) {
        key.depth = 0;
        return join(thread, key, &java_starting_thread->calls);
    }
    struct java_stack stack;
    if (!was_called_from_java(&key, frame) || !read_stack(thread, key.kind, &stack))
        return site;
    key.depth--;
    if (!stack.in_driver || (key.kind != KIND_STATEMENT && key.kind != KIND_CONNECTION)) {
        site = join(thread, key, &stack.calls);
        if (stack.in_driver && key.kind == KIND_SOCKET)
            driver_socket_sites[site % COUNT_OF(driver_socket_sites)] = site;
        if (key.acquirer_bytes >= strlen("accept") &&
            memcmp(key.acquirer, "accept", strlen("accept")) == 0)
            accepted_socket_sites[site % COUNT_OF(accepted_socket_sites)] = site;
        return site;
    }

    // This is the very site that the driver's object will have, so it owns the native heap.
    if (stack.calls.acquirer) {
        key.depth = 0;
        key.acquirer = stack.calls.acquirer;
        key.acquirer_bytes = strlen(stack.calls.acquirer);
    }
    return track_delegated_site = join(thread, key, &stack.calls);
}

static PER_THREAD const struct runtime_stack *expected_block;

void java_expect_block(const struct runtime_stack *stack)
{
    expected_block = stack;
}

// The C library and the loader allocate under locks that the JVM may need during a pause.
static bool is_in_system(uintptr_t address)
{
    return image_contains(&java_libc, address) || image_contains(&java_loader, address);
}

// Inside the JVM it is too late to ask, so Unsafe has left its stack beforehand. A stack costs as
// much as a hundred allocations, so only so many get one, and no busy site may take them all.
static __attribute__((noinline)) uint32_t continue_block(struct thread *thread,
                                                         const uintptr_t *frame, uint32_t site)
{
    enum { FOR_A_SITE = 200, FOR_ALL = 1000 };
    static struct allowance of_site[64];
    static struct allowance of_all;
    const struct runtime_stack *expected = expected_block;
    expected_block = NULL;
    if (!expected &&
        (is_in_system(frame[1]) || !allowance_take(&of_site[site % COUNT_OF(of_site)], FOR_A_SITE)))
        return site;
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key key = sites_key_of(journal_site(site), frames);
    if (!key.depth || key.frames[key.depth - 1] != LEDGER_FRAME_GENERATED || key.owner ||
        key.acquirer_bytes)
        return site;
    key.depth--;
    if (expected)
        return join(thread, key, expected);
    return allowance_take(&of_all, FOR_ALL) ? with_java_frames(thread, frame, site) : site;
}

static uint32_t continue_site(struct thread *thread, const uintptr_t *frame, enum kind kind,
                              uint32_t site)
{
    if (kind != KIND_HEAP)
        return java_read_stack ? with_java_frames(thread, frame, site) : site;
    if (thread->owner_site)
        return with_present_owner(thread, site);
    bool may_continue = expected_block ||
                        (java_read_stack && !image_contains(&java_virtual_machine.image, frame[1]));
    return may_continue ? continue_block(thread, frame, site) : site;
}

struct runtime java_runtime = {RUNTIME_JVM, .continue_site = continue_site, .skips_use = skips_use};
