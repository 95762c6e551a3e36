#include "preload/patches/probes.h"

#include "preload/base/bounds.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/handles/track.h"
#include "preload/thread/thread.h"

#include <string.h>

static char (*acquirers)[PLAN_NAME_BYTES];

INTERNAL void probes_enter(void);
__asm__(ARCH_FUNCTION("probes_enter", ARCH_PROBE("before_call", "after_call")));

uint64_t probes_entry(void)
{
    return arch_prepare_probes() ? (uintptr_t)probes_enter : 0;
}

bool probes_prepare(const struct plan *plan)
{
    if (!acquirers && (acquirers = memory_take_inherited(sizeof plan->acquirers)))
        memcpy(acquirers, plan->acquirers, sizeof plan->acquirers);
    return acquirers;
}

static struct plan_probe detail_of(const struct arch_probe *probe)
{
    struct plan_probe detail;
    memcpy(&detail, &probe->detail, sizeof detail);
    return detail;
}

static struct handle_name name_of(struct plan_probe detail, const uintptr_t *argument,
                                  uintptr_t handle)
{
    // No address needs the bits in which the family goes.
    uint64_t scope = (uint64_t)detail.family << DEMAND_SCOPE_SHIFT;
    if (detail.pool)
        scope |= track_key((const void *)argument[detail.pool - 1]) % (1UL << DEMAND_SCOPE_SHIFT);
    return (struct handle_name){FAMILY_FOLLOWED, scope, track_key((const void *)handle)};
}

enum answer { ANSWER_AWAITED, ANSWER_REFUSED, ANSWER_GRANTED };
_Static_assert((int)PLAN_MAX_PAIRS == DEMAND_POOLS,
               "a family goes by the number of its first pair");

static void note_demand(struct plan_probe detail, enum answer answer)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    union demand demand = {load_relaxed(&ledger->demands[detail.family])};
    demand.is_waiting = answer == ANSWER_AWAITED;
    demand.refusals += answer == ANSWER_REFUSED && demand.refusals < UINT8_MAX;
    if (answer == ANSWER_GRANTED)
        demand = (union demand){.grants = (uint16_t)(demand.grants + 1)};
    store_relaxed(&ledger->demands[detail.family], demand.word);
    thread_leave(thread);
}

// Arguments on the stack are readable, but a coroutine's stack may end right above them.
static long words_to_copy(const uintptr_t *frame)
{
    const uintptr_t *first = arch_callers_stack(frame);
    const uintptr_t *last = first + ARCH_PROBE_STACK_WORDS - 1;
    size_t in_page =
        (ARCH_MIN_PAGE_BYTES - (uintptr_t)(first - 1) % ARCH_MIN_PAGE_BYTES) / sizeof *first - 1;
    const struct stack_bounds *stack = &thread_current->stack;
    bool is_readable = in_page >= ARCH_PROBE_STACK_WORDS || bounds_contain(stack, last) ||
                       bounds_probe((uintptr_t)last);
    return is_readable ? ARCH_PROBE_STACK_WORDS : (long)in_page;
}

__attribute__((used)) static long
before_call(const uintptr_t *frame, const struct arch_probe *probe, const uintptr_t *argument)
{
    struct plan_probe detail = detail_of(probe);
    if (detail.acquires) {
        note_demand(detail, ANSWER_AWAITED);
        return words_to_copy(frame);
    }
    track_release(name_of(detail, argument, argument[detail.handle - 1]));
    return -1;
}

static bool read_stored_handle(uintptr_t place, uintptr_t *handle)
{
    if (!place || place % sizeof *handle ||
        !(bounds_contain(&thread_current->stack, (const uintptr_t *)place) || bounds_probe(place)))
        return false;
    *handle = *(const uintptr_t *)place;
    return true;
}

__attribute__((used)) static void after_call(const uintptr_t *frame, const struct arch_probe *probe,
                                             const uintptr_t *argument, uintptr_t result)
{
    struct plan_probe detail = detail_of(probe);
    uintptr_t handle = result;
    bool is_granted = !detail.handle || ((uint32_t)result == 0 &&
                                         read_stored_handle(argument[detail.handle - 1], &handle));
    is_granted &= handle != 0 && handle != UINTPTR_MAX && handle != UINT32_MAX;
    note_demand(detail, is_granted ? ANSWER_GRANTED : ANSWER_REFUSED);
    if (!is_granted)
        return;
    uint64_t bytes = detail.size ? argument[detail.size - 1] : 0;
    const char *acquirer = acquirers[detail.pair];
    // No mapping is this large, and the recorder would take the row for damaged.
    track_acquire((struct call){frame, acquirer}, KIND_LEASE, name_of(detail, argument, handle),
                  bytes >> 48 ? 0 : bytes, track_label(LABEL_TEXT, acquirer, SIZE_MAX));
}
