#include "preload/handles/track.h"

#include "preload/core/pages.h"
#include "preload/handles/table.h"
#include "preload/stack/capture.h"

#include <time.h>

struct label track_label(enum ledger_label_format format, const char *text, size_t limit)
{
    limit = limit < LEDGER_PAYLOAD_BYTES ? limit : LEDGER_PAYLOAD_BYTES;
    return (struct label){format, text, text ? strnlen(text, limit) : 0};
}

void track_add(struct thread *thread, struct handle_name name, const struct ledger_row *facts,
               struct label label)
{
    struct handle *handle = facts->site ? rows_take(thread, label.bytes) : NULL;
    if (!handle) {
        table_remove(name);
        pages_note_loss(LOSS_HANDLES);
        return;
    }
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    handle->name = name;
    struct ledger_row *row = rows_begin_change(handle);
    row->kind = facts->kind;
    row->flags = facts->flags | (name.family == FAMILY_DESCRIPTOR ? ROW_DESCRIPTOR : 0);
    row->family = name.family;
    row->site = facts->site;
    row->birth = thread->tally.tick;
    row->born_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    row->key = name.key;
    row->scope = name.scope;
    row->bytes = facts->bytes;
    row->thread_id = facts->thread_id;
    store_relaxed(&row->use_site, 0);
    store_relaxed(&row->use_tick, 0);
    rows_set_label(handle, label.format, label.text, label.bytes);
    rows_end_change(handle);
    table_insert(handle);
    if (!(facts->flags & ROW_INHERITED))
        tally_acquire(&thread->tally, facts->site, 1, facts->bytes);
}

struct acquisition track_begin(struct call call, enum kind kind)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return (struct acquisition){0};
    struct acquisition acquisition = {kind, capture_site(thread, call.frame, kind, call.function),
                                      thread->owner_site};
    if (acquisition.site)
        thread->owner_site = acquisition.site;
    thread_leave(thread);
    return acquisition;
}

void track_end(struct acquisition acquisition, bool acquired, struct handle_name name,
               struct label label)
{
    struct thread *thread = acquisition.site ? thread_enter() : NULL;
    if (!thread)
        return;
    // If the call forked, this is the child, where the parent's sites mean nothing.
    if (thread->owner_site == acquisition.site) {
        thread->owner_site = acquisition.outer_site;
        if (acquired)
            track_add(thread, name,
                      &(struct ledger_row){.kind = acquisition.kind, .site = acquisition.site},
                      label);
    }
    thread_leave(thread);
}

struct handle *track_begin_release(struct handle_name name)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return NULL;
    struct handle *handle = table_detach(name);
    thread_leave(thread);
    return handle;
}

void track_end_release(struct handle *handle, bool released)
{
    struct thread *thread = handle ? thread_enter() : NULL;
    if (!thread)
        return;
    if (released)
        rows_give_back(handle);
    else
        table_insert(handle);
    thread_leave(thread);
}

bool track_release(struct handle_name name)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return false;
    bool known = table_remove(name);
    thread_leave(thread);
    return known;
}
