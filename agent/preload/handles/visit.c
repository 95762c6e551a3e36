#include "preload/handles/visit.h"

#include "preload/handles/table.h"
#include "preload/stack/capture.h"
#include "preload/thread/thread.h"

PER_THREAD struct visit visit_current;

void capture_claim(const struct thread *thread, const uintptr_t *frame, struct site_key *key)
{
    struct visit visit = visit_current;
    if (visit.call.frame <= frame || !bounds_contain(&thread->stack, visit.call.frame + 1) ||
        visit.call.frame[1] != visit.return_address || !visit.call.function)
        return;
    struct handle *handle = table_lock(track_pointer(visit.pointer));
    if (!handle)
        return;
    key->owner = handle->row->site;
    key->acquirer = visit.call.function;
    key->acquirer_bytes = strlen(visit.call.function);
    table_unlock(handle);
}
