#include "preload/handles/clean_up.h"

#include "preload/thread/thread.h"

bool (*clean_up_test)(struct thread *thread);

// No script is expected to unmap memory or to join the interpreter's threads. Another thread that
// cleans up has an interpreter of its own, and the process goes on.
bool clean_up_concerns(enum kind kind)
{
    struct thread *thread = thread_current;
    return !kind_traits[kind].paged && !kind_traits[kind].has_stack && thread->id == process.pid &&
           clean_up_test(thread);
}

bool clean_up_keeps(struct handle *handle)
{
    if (handle->is_from_clean_up || handle->row->flags & ROW_INHERITED ||
        !clean_up_concerns(handle->row->kind))
        return false;
    rows_begin_change(handle)->flags &= ~ROW_DESCRIPTOR;
    rows_end_change(handle);
    return true;
}
