// Turns a hook's frame into a site.
#pragma once

#include "preload/stack/runtime.h"
#include "preload/stack/sites.h"
#include "preload/thread/thread.h"

uint32_t capture_site_slowly(struct thread *thread, const uintptr_t *frame, enum kind kind,
                             const char *acquirer);

// Gives a new heap site the owner and acquirer of the call that `frame` lies within, if any. Only
// the layer of handles knows them, so it defines this: see visit.c.
void capture_claim(const struct thread *thread, const uintptr_t *frame, struct site_key *key);

// Only in the build that checks every stack: see tests/verify/.
void capture_verify(struct thread *thread, const uintptr_t *frame, uint32_t site);

// Zero if there is no room for it. A runtime may wait, so the caller must hold no lock.
ALWAYS_INLINE uint32_t capture_site(struct thread *thread, const uintptr_t *frame, enum kind kind,
                                    const char *acquirer)
{
    uint32_t site = 0;
    if (likely(bounds_contain(&thread->stack, frame)))
        site = memo_find(&thread->memos, frame, kind, thread->stack.top);
    if (unlikely(!site))
        site = capture_site_slowly(thread, frame, kind, acquirer);
#ifdef TENURE_VERIFY_STACKS
    capture_verify(thread, frame, site);
#endif
    if (unlikely(load_relaxed(&runtime_list)))
        site = runtime_continue_site(thread, frame, kind, site);
    return site;
}
