// Children that run in their parent's memory, with descriptors of their own.
#include "preload/base/process.h"
#include "preload/handles/descriptors.h"
#include "preload/handles/origins.h"
#include "preload/thread/thread.h"

#include <sched.h>

// The thread takes its state now. One that the child took would bear the child's id, and so look
// abandoned while this thread still used it.
static void lend_memory(void)
{
    struct thread *thread = thread_enter();
    if (thread)
        thread_leave(thread);
    descriptors_expect_borrower();
}

HOOK(int, clone, void *routine, void *stack, int flags, void *argument, void *parent_id, void *tls,
     void *child_id)
{
    if (flags & CLONE_VM)
        lend_memory();
    else
        process_expect_child();
    int child = REAL(clone)(routine, stack, flags, argument, parent_id, tls, child_id);
    // A child that still runs in this memory may be using this thread's state.
    bool is_apart = !(flags & CLONE_VM) || (flags & CLONE_VFORK);
    return is_apart ? origins_note_child(THIS_CALL, child) : child;
}

// The child would return through a hook's frame and ruin it for the parent, so this one jumps.
WATCH(vfork)
{
    lend_memory();
}

WATCH(__vfork)
{
    lend_memory();
}
