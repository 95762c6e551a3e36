#include "preload/handles/origins.h"

#include "preload/stack/capture.h"

#include <string.h>

void origins_note(struct call call, enum kind kind, uint64_t key, const char *label)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    uint32_t site = capture_site(thread, call.frame, kind, call.function);
    size_t bytes = label ? strnlen(label, JOURNAL_TEXT_BYTES) : 0;
    struct ledger_origin *origin =
        site ? journal_begin(thread, RECORD_ORIGIN, sizeof *origin + bytes + 1) : NULL;
    if (origin) {
        origin->key = key;
        origin->site = site;
        if (label)
            memcpy(origin->label, label, bytes);
        journal_publish(&origin->record);
    }
    thread_leave(thread);
}

pid_t origins_note_child(struct call call, pid_t child)
{
    if (child > 0)
        origins_note(call, KIND_ZOMBIE, (uint64_t)child, NULL);
    return child;
}
