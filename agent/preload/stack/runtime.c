#include "preload/stack/runtime.h"

#include "preload/base/pages.h"
#include "preload/thread/thread.h"

#define FOR_EACH_RUNNING(each)                                                        \
    for (struct runtime *each = load_acquire(&runtime_list); each; each = each->next) \
        if (each->is_running)

_Atomic(struct runtime *) runtime_list;

static void publish(const struct runtime *runtime)
{
    struct ledger_runtime *shown = &ledger->runtimes[runtime->id];
    shown->heap_limit = runtime->heap_limit;
    shown->counters = runtime->counters;
    shown->state = RUNTIME_RUNNING;
}

void runtime_start(struct runtime *runtime, uint64_t heap_limit, const void *counters)
{
    runtime->heap_limit = heap_limit;
    runtime->counters = (uintptr_t)counters;
    publish(runtime);
    process_epoch++; // The keys of an earlier run may mean other stacks now.
    runtime->is_running = true;
    while (!runtime->is_listed)
        runtime->is_listed = atomic_compare_exchange_weak(&runtime_list, &runtime->next, runtime);
}

void runtime_finalise(struct runtime *runtime)
{
    if (atomic_exchange(&runtime->is_running, false) && process_is_monitored())
        ledger->runtimes[runtime->id].state = RUNTIME_FINALISING;
}

void runtime_inherit(void)
{
    FOR_EACH_RUNNING (runtime) {
        runtime->is_running = runtime->survives_fork;
        if (runtime->survives_fork)
            publish(runtime);
    }
}

static uint32_t continue_by_key(const struct runtime *runtime, struct thread *thread,
                                const uintptr_t *frame, enum kind kind, uint32_t site)
{
    uint64_t key = runtime->stack_key(thread, site);
    if (!key)
        return site;
    key = hash_word(key + site);
    // Each site's last answer, under its key's high bits. The place does not depend on the key, so
    // the processor can go on with the answer while it still works out the key.
    static PER_PROCESS _Atomic uint64_t last_answers[512];
    _Atomic uint64_t *place = &last_answers[site % COUNT_OF(last_answers)];
    uint64_t last = load_relaxed(place);
    if (likely((last ^ key) < LEDGER_MAX_SITES))
        return last % LEDGER_MAX_SITES;
    uint32_t continued = memo_find_keyed(&thread->memos, key);
    if (!continued && (continued = runtime->continue_site(thread, frame, kind, site)))
        memo_add_keyed(&thread->memos, key, continued);
    if (continued)
        store_relaxed(place, key - key % LEDGER_MAX_SITES + continued);
    return continued;
}

uint32_t runtime_continue_site(struct thread *thread, const uintptr_t *frame, enum kind kind,
                               uint32_t site)
{
    FOR_EACH_RUNNING (runtime)
        if (site)
            site = runtime->stack_key ? continue_by_key(runtime, thread, frame, kind, site)
                                      : runtime->continue_site(thread, frame, kind, site);
    return site;
}

bool runtime_skips_use(uint32_t socket_site, uint32_t tick)
{
    FOR_EACH_RUNNING (runtime)
        if (runtime->skips_use && runtime->skips_use(socket_site, tick))
            return true;
    return false;
}
