#include "preload/handles/lingering.h"

#include "preload/handles/table.h"
#include "preload/thread/thread.h"

// A parent's state is a sum of these. A dependant's is its parent's key.
enum { CLOSED = 1, DEPENDANT = 2 };

static void add_to_parent(uint64_t key, int64_t change)
{
    struct handle_name name = {FAMILY_POINTER, 0, key};
    struct handle *parent = table_lock(name);
    if (!parent)
        return;
    parent->state += (uint64_t)change;
    bool is_over = parent->state == CLOSED;
    table_unlock(parent);
    if (is_over)
        table_remove(name);
}

bool lingering_is_open(const void *parent)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return false;
    struct handle *handle = table_lock(track_pointer(parent));
    bool is_open = handle && !(handle->state & CLOSED);
    if (handle)
        table_unlock(handle);
    thread_leave(thread);
    return is_open;
}

void lingering_depend(const void *dependant, const void *parent)
{
    struct thread *thread = lingering_is_open(parent) ? thread_enter() : NULL;
    if (!thread)
        return;
    // First, since another thread may release the dependant as soon as it is marked.
    add_to_parent(track_key(parent), DEPENDANT);
    struct handle *handle = table_lock(track_pointer(dependant));
    bool is_new = handle && !handle->state;
    if (is_new)
        handle->state = track_key(parent);
    if (handle)
        table_unlock(handle);
    if (!is_new)
        add_to_parent(track_key(parent), -DEPENDANT);
    thread_leave(thread);
}

void lingering_close(const void *parent)
{
    struct thread *thread = lingering_is_open(parent) ? thread_enter() : NULL;
    if (!thread)
        return;
    add_to_parent(track_key(parent), CLOSED);
    thread_leave(thread);
}

void lingering_release(const void *dependant)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct handle *handle = table_detach(track_pointer(dependant));
    uint64_t parent = handle ? handle->state : 0;
    if (handle)
        table_release_detached(handle);
    if (parent)
        add_to_parent(parent, -DEPENDANT);
    thread_leave(thread);
}
