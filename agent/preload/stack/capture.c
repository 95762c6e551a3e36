#include "preload/stack/capture.h"

#include "preload/base/process.h"
#include "preload/loader/linked.h"
#include "preload/stack/walk.h"

uint32_t capture_site_slowly(struct thread *thread, const uintptr_t *frame, enum kind kind,
                             const char *acquirer)
{
    uint32_t site = 0;
    if (!bounds_contain(&thread->stack, frame)) {
        bounds_extend(&thread->stack, frame);
        if ((site = memo_find_in_order(&thread->memos, frame, kind)))
            return site;
    }
    walk_stack(thread, frame);
    const struct trace *trace = &thread->trace;
    struct site_key key = {kind,     trace->flags,    0, trace->depth, trace->frames,
                           acquirer, strlen(acquirer)};
    if (kind == KIND_HEAP) {
        key.owner = thread->owner_site;
        if (!key.owner)
            capture_claim(thread, frame, &key);
        key.flags |= process.heap_mode == HEAP_SAMPLED ? SITE_ESTIMATED : 0;
        key.flags |= linked_allocator_contains(frame[1], true) ? SITE_IN_ALLOCATOR : 0;
    }
    // Most stacks of a large program never come again, so only a second call earns a memo.
    uint32_t last_known = sites_count();
    site = sites_intern(thread, key);
    if (site && site <= last_known && trace->slot_count)
        memo_add(&thread->memos, frame, kind, trace, site);
    return site;
}
