#include "preload/thread/escape.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/thread/thread.h"

#include <unwind.h>

void escape_from_call(void)
{
    if (thread_current->owner_site)
        thread_current->owner_site = 0;
}

void escape_from_interruption(void)
{
    struct thread *thread = thread_current;
    if (!thread_is_counting() || !process_finishes_calls())
        return;
    if (!lock_drop_abandoned(&thread->buckets.locked)) {
        process_give_up();
        return;
    }
    if (process_is_monitored() && thread->tally.index) {
        memo_forget(&thread->memos);
        buckets_recount(&thread->buckets);
        journal_discard_unpublished(&thread->definitions);
        journal_discard_unpublished(&thread->events);
    }
    thread_leave(thread);
}

INTERNAL _Unwind_Reason_Code escape_personality(int version, _Unwind_Action actions);

__attribute__((used)) _Unwind_Reason_Code escape_personality(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE) {
        escape_from_call();
        escape_from_interruption();
    }
    return _URC_CONTINUE_UNWIND;
}
