#include "preload/handles/track.h"

#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/handles/clean_up.h"
#include "preload/handles/groups.h"
#include "preload/handles/table.h"
#include "preload/stack/capture.h"

#include <time.h>

PER_THREAD uint32_t track_delegated_site;
static PER_THREAD uint32_t hiding_site;

struct label track_label(enum ledger_label_format format, const char *text, size_t limit)
{
    limit = limit < LEDGER_PAYLOAD_BYTES ? limit : LEDGER_PAYLOAD_BYTES;
    return (struct label){format, text, text ? strnlen(text, limit) : 0};
}

struct handle *track_make(struct thread *thread, struct handle_name name,
                          const struct ledger_row *facts, struct label label)
{
    if (track_delegated_site && facts->site == track_delegated_site &&
        name.family != FAMILY_RUNTIME)
        return NULL;
    struct handle *handle = facts->site ? rows_take(thread, label.bytes) : NULL;
    if (!handle) {
        pages_note_loss(LOSS_HANDLES);
        return NULL;
    }
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    handle->name = name;
    handle->group = handle->state = 0;
    handle->is_from_clean_up = unlikely(clean_up_test) && clean_up_concerns(facts->kind);
    struct ledger_row *row = rows_begin_change(handle);
    row->kind = facts->kind;
    row->flags = facts->flags | (name.family == FAMILY_DESCRIPTOR ? ROW_DESCRIPTOR : 0) |
                 (name.family == FAMILY_FOLLOWED ? ROW_FOLLOWED : 0);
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
    if (!(facts->flags & ROW_INHERITED))
        tally_acquire(&thread->tally, facts->site, 1, facts->bytes);
    return handle;
}

void track_add_member(struct thread *thread, struct handle_name name, uint64_t group,
                      const struct ledger_row *facts, struct label label)
{
    struct handle *handle = track_make(thread, name, facts, label);
    if (!handle) {
        table_remove(name);
        return;
    }
    if (group)
        groups_join(handle, group);
    table_insert(handle);
}

void track_add(struct thread *thread, struct handle_name name, const struct ledger_row *facts,
               struct label label)
{
    track_add_member(thread, name, 0, facts, label);
}

void track_acquire(struct call call, enum kind kind, struct handle_name name, uint64_t bytes,
                   struct label label)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct ledger_row facts = {.kind = kind,
                               .site = capture_site(thread, call.frame, kind, call.function),
                               .bytes = bytes};
    track_add_member(thread, name, name.scope, &facts, label);
    thread_leave(thread);
}

static struct acquisition become_owner(struct thread *thread, enum kind kind, uint32_t site)
{
    struct acquisition acquisition = {kind, site, thread->owner_site, process.image};
    if (site)
        thread->owner_site = site;
    thread_leave(thread);
    return acquisition;
}

struct acquisition track_begin(struct call call, enum kind kind)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return (struct acquisition){0};
    return become_owner(thread, kind, capture_site(thread, call.frame, kind, call.function));
}

bool track_is_outermost(const struct library *library, struct call call)
{
    uint32_t owner = thread_current->owner_site;
    return !hook_called_internally(library, call.frame) && !(owner && owner == hiding_site);
}

__attribute__((flatten)) struct acquisition track_begin_outermost(const struct library *library,
                                                                  struct call call, enum kind kind)
{
    return track_is_outermost(library, call) ? track_begin(call, kind) : (struct acquisition){0};
}

struct acquisition track_hide_inner(struct acquisition acquisition)
{
    hiding_site = acquisition.site;
    return acquisition;
}

struct acquisition track_begin_use(struct handle_name name)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return (struct acquisition){0};
    struct handle *handle = table_lock(name);
    uint32_t site = handle ? handle->row->site : 0;
    if (handle)
        table_unlock(handle);
    return become_owner(thread, KIND_NONE, site);
}

__attribute__((flatten)) void track_end(struct acquisition acquisition, bool acquired,
                                        struct handle_name name, struct label label)
{
    struct thread *thread = acquisition.site ? thread_enter() : NULL;
    if (!thread)
        return;
    // If the call forked, or outlasted a detach, its sites are those of another ledger.
    if (acquisition.image != process.image) {
        thread_leave(thread);
        return;
    }
    // Coroutines may end their calls in any order, and then nobody is known to be the owner.
    thread->owner_site = thread->owner_site == acquisition.site ? acquisition.outer_site : 0;
    if (acquired)
        track_add_member(thread, name, acquisition.group,
                         &(struct ledger_row){.kind = acquisition.kind, .site = acquisition.site},
                         label);
    thread_leave(thread);
}

void track_end_use(struct acquisition acquisition)
{
    track_end(acquisition, false, (struct handle_name){0}, (struct label){0});
}

void track_relabel(struct handle_name name, struct label label)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct handle *handle = table_lock(name);
    if (handle) {
        rows_begin_change(handle);
        rows_set_label(handle, label.format, label.text, label.bytes);
        rows_end_change(handle);
        table_unlock(handle);
    }
    thread_leave(thread);
}

void track_release_group(enum family family, uint64_t group)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    groups_release(family, group);
    thread_leave(thread);
}

// A release may block for longer than a detach and an attach take, and its handle is then gone. So
// the pointer carries a mark of its ledger, above the address.
static uintptr_t mark_of_ledger(void)
{
    return process.image >> ARCH_ADDRESS_BITS << ARCH_ADDRESS_BITS;
}

struct handle *track_begin_release(struct handle_name name)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return NULL;
    struct handle *handle = table_detach(name);
    uintptr_t marked = handle ? (uintptr_t)handle ^ mark_of_ledger() : 0;
    thread_leave(thread);
    return (struct handle *)marked;
}

void track_end_release(struct handle *handle, bool released)
{
    struct thread *thread = handle ? thread_enter() : NULL;
    if (!thread)
        return;
    handle = (struct handle *)((uintptr_t)handle ^ mark_of_ledger());
    bool is_current = !((uintptr_t)handle >> ARCH_ADDRESS_BITS);
    if (is_current && released)
        table_release_detached(handle);
    else if (is_current)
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
