#include "preload/services/services.h"

#include "preload/base/pages.h"
#include "preload/handles/table.h"
#include "preload/handles/track.h"
#include "preload/heap/heap.h"
#include "preload/stack/frames.h"
#include "preload/stack/sites.h"
#include "preload/thread/thread.h"

static PER_THREAD unsigned nesting;
static PER_THREAD struct thread *unmuted;

static void begin(void)
{
    if (nesting++ == 0)
        unmuted = thread_mute();
}

static void end(void)
{
    if (--nesting == 0)
        thread_unmute(unmuted);
}

// Passes the gate from within `begin` and `end`.
static struct thread *enter(void)
{
    thread_unmute(unmuted);
    struct thread *thread = thread_enter();
    unmuted = thread_mute();
    return thread;
}

static void warn(const char *const parts[])
{
    struct thread *thread = enter();
    if (!thread)
        return;
    journal_warn(thread, parts);
    thread_leave(thread);
}

static struct ledger_runtime *shared(enum runtime_id runtime)
{
    static struct ledger_runtime unread;
    return process_is_monitored() ? &ledger->runtimes[runtime] : &unread;
}

static bool publish(const struct ledger_record *event, const char *text)
{
    struct thread *thread = enter();
    if (!thread)
        return false;
    size_t text_bytes = strnlen(text, JOURNAL_TEXT_BYTES);
    struct ledger_record *record =
        journal_begin(thread, event->type, event->bytes + text_bytes + 1);
    if (record) {
        record->id = event->id;
        memcpy(mempcpy(record + 1, event + 1, event->bytes - sizeof *event), text, text_bytes);
        journal_publish(record);
    }
    thread_leave(thread);
    return record != NULL;
}

static uint32_t add_frame(const char *function, const char *file, uint32_t line)
{
    return frames_add_named(function, file, "", line);
}

static uint32_t intern_site(enum kind kind, const struct runtime_stack *stack)
{
    struct thread *thread = enter();
    if (!thread)
        return 0;
    const char *acquirer = stack->acquirer ? stack->acquirer : "";
    uint32_t flags =
        (stack->truncated ? SITE_TRUNCATED : 0) | (kind == KIND_OBJECT ? SITE_ESTIMATED : 0);
    uint32_t site =
        sites_intern(thread, (struct site_key){kind, flags, 0, stack->depth, stack->frames,
                                               acquirer, strlen(acquirer)});
    thread_leave(thread);
    return site;
}

static uint32_t acquire(uint32_t site, uint64_t count, uint64_t bytes)
{
    struct thread *thread = enter();
    if (!thread)
        return 0;
    uint32_t birth = thread->tally.tick;
    tally_acquire(&thread->tally, site, count, bytes);
    thread_leave(thread);
    return birth;
}

static void release(uint32_t site, uint32_t birth, uint64_t count, uint64_t bytes)
{
    struct thread *thread = enter();
    if (!thread)
        return;
    tally_release(&thread->tally, site, birth, count, bytes);
    thread_leave(thread);
}

static struct handle_name name_of(uint64_t key)
{
    return (struct handle_name){FAMILY_RUNTIME, 0, key};
}

static void open_handle(uint64_t key, enum kind kind, uint32_t site,
                        enum ledger_label_format format, const char *label, uint64_t bytes,
                        uint8_t flags)
{
    struct thread *thread = enter();
    if (!thread)
        return;
    track_add(thread, name_of(key),
              &(struct ledger_row){.kind = kind, .flags = flags, .site = site, .bytes = bytes},
              track_label(format, label, SIZE_MAX));
    thread_leave(thread);
}

static void change_handle(uint64_t key, const struct ledger_row *news, const char *label)
{
    struct thread *thread = enter();
    if (!thread)
        return;
    struct handle *handle = table_lock(name_of(key));
    if (handle) {
        struct ledger_row *row = rows_begin_change(handle);
        if (label) {
            rows_set_label(handle, row->label_format, label, strlen(label));
        } else if (news->use_site) {
            row->use_site = news->use_site;
            row->thread_id = news->thread_id;
        } else {
            row->flags = news->flags;
        }
        rows_end_change(handle);
        table_unlock(handle);
    }
    thread_leave(thread);
}

static void relabel(uint64_t key, const char *label)
{
    change_handle(key, &(struct ledger_row){0}, label);
}

static void set_flags(uint64_t key, uint8_t flags)
{
    change_handle(key, &(struct ledger_row){.flags = flags}, NULL);
}

static void note_waiter(uint64_t key, uint32_t site, uint32_t thread)
{
    if (site)
        change_handle(key, &(struct ledger_row){.use_site = site, .thread_id = thread}, NULL);
}

static void disown_block(const void *block)
{
    thread_unmute(unmuted);
    heap_released(block);
    unmuted = thread_mute();
}

static void close_handle(uint64_t key)
{
    struct thread *thread = enter();
    if (!thread)
        return;
    table_remove(name_of(key));
    thread_leave(thread);
}

static bool follows_heap(void)
{
    return process.heap_mode != HEAP_OFF;
}

static bool was_attached(void)
{
    return process.was_attached;
}

// Entering the gate is what notices a detach.
static uint64_t pin(void)
{
    struct thread *thread = enter();
    if (thread)
        thread_leave(thread);
    return process_pin() ? process.image : 0;
}

const struct services agent_services = {
    .was_attached = was_attached,
    .pin = pin,
    .unpin = process_unpin,
    .follows_heap = follows_heap,
    .begin = begin,
    .end = end,
    .warn = warn,
    .shared = shared,
    .publish = publish,
    .add_frame = add_frame,
    .intern_site = intern_site,
    .acquire = acquire,
    .release = release,
    .open = open_handle,
    .relabel = relabel,
    .set_flags = set_flags,
    .note_waiter = note_waiter,
    .disown_block = disown_block,
    .close = close_handle,
};
