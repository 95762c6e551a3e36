#include "preload/handles/descriptors.h"

#include "ledger/raw_syscall.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/handles/table.h"
#include "preload/stack/capture.h"

#include <unistd.h>

// The recorder has a longer path from /proc. This one is copied on the program's stack.
enum { MAX_COPIED_LABEL_BYTES = 256 };

static struct handle_name name_of(unsigned descriptor)
{
    return (struct handle_name){FAMILY_DESCRIPTOR, 0, descriptor};
}

static PER_THREAD bool has_lent_memory;

void descriptors_expect_borrower(void)
{
    has_lent_memory = true;
}

static bool is_borrowed(void)
{
    return has_lent_memory && process_is_borrowed();
}

static struct thread *enter(int descriptor)
{
    struct thread *thread = descriptor >= 0 ? thread_enter() : NULL;
    if (!thread || !is_borrowed())
        return thread;
    thread_leave(thread);
    return NULL;
}

static PER_PROCESS _Atomic bool has_had_socket;

bool descriptors_has_had_socket(void)
{
    return load_relaxed(&has_had_socket);
}

static int opened(struct call call, int descriptor, enum kind kind, struct label label)
{
    struct thread *thread = enter(descriptor);
    if (!thread)
        return descriptor;
    if (kind == KIND_SOCKET && !descriptors_has_had_socket())
        store_relaxed(&has_had_socket, true);
    struct ledger_row facts = {.kind = kind,
                               .site = capture_site(thread, call.frame, kind, call.function)};
    track_add(thread, name_of((unsigned)descriptor), &facts, label);
    thread_leave(thread);
    return descriptor;
}

int descriptors_opened_file(struct call call, int descriptor, const char *path)
{
    // After a failure, the path may be a bad pointer.
    return opened(call, descriptor, KIND_FILE,
                  track_label(LABEL_TEXT, descriptor >= 0 ? path : NULL, SIZE_MAX));
}

void descriptors_end_stream(struct acquisition acquisition, int descriptor, const char *path)
{
    bool acquired = descriptor >= 0 && !is_borrowed();
    track_end(acquisition, acquired, name_of((unsigned)descriptor),
              track_label(LABEL_TEXT, acquired ? path : NULL, SIZE_MAX));
}

int descriptors_opened_socket(struct call call, int descriptor,
                              const struct ledger_socket_label *label)
{
    return opened(call, descriptor, KIND_SOCKET,
                  (struct label){LABEL_SOCKET, label, sizeof *label});
}

// Returns the kind, or KIND_NONE.
static enum kind copy_label(int descriptor, void *text, size_t room, struct label *label)
{
    struct thread *thread = descriptor >= 0 ? thread_enter() : NULL;
    if (!thread)
        return KIND_NONE;
    enum kind kind = KIND_NONE;
    struct handle *handle = table_lock(name_of((unsigned)descriptor));
    if (handle) {
        const struct ledger_row *row = handle->row;
        kind = row->kind;
        *label = (struct label){row->label_format, text,
                                row->label_bytes <= room ? row->label_bytes : 0};
        memcpy(text, row->label, label->bytes);
        table_unlock(handle);
    }
    thread_leave(thread);
    return kind;
}

struct label descriptors_path(int descriptor, char *text, size_t room)
{
    struct label label;
    return copy_label(descriptor, text, room, &label) == KIND_FILE ? label : (struct label){0};
}

static uint16_t socket_option(int descriptor, int option)
{
    int value = 0;
    socklen_t bytes = sizeof value;
    raw_syscall(SYS_getsockopt, descriptor, SOL_SOCKET, option, &value, &bytes);
    return (uint16_t)value;
}

// Returns whether the descriptor is a socket.
static bool ask_protocol(int descriptor, struct ledger_socket_label *label)
{
    *label = (struct ledger_socket_label){socket_option(descriptor, SO_DOMAIN)};
    if (label->domain != AF_UNSPEC)
        label->type = socket_option(descriptor, SO_TYPE);
    return label->domain != AF_UNSPEC;
}

// `question` is SYS_getpeername or SYS_getsockname.
static bool ask_address(long question, int descriptor, struct ledger_socket_label *label)
{
    socklen_t bytes = sizeof label->address;
    bool known = raw_syscall(question, descriptor, label->address, &bytes) == 0;
    label->address_bytes = known && bytes <= sizeof label->address ? (uint16_t)bytes : 0;
    return known;
}

static void set_address(struct ledger_socket_label *label, const void *address, size_t bytes)
{
    label->address_bytes =
        (uint16_t)(bytes < sizeof label->address ? bytes : sizeof label->address);
    memcpy(label->address, address, label->address_bytes);
}

int descriptors_accepted(struct call call, int descriptor, int listener, const void *peer,
                         size_t peer_bytes)
{
    if (descriptor < 0)
        return descriptor;
    struct ledger_socket_label label = {0};
    struct label copy;
    if (copy_label(listener, &label, sizeof label, &copy) != KIND_SOCKET)
        ask_protocol(descriptor, &label);
    // The peer of a Unix socket rarely has a name, and the listener's says more.
    if (label.domain != AF_UNIX && peer)
        set_address(&label, peer, peer_bytes);
    else if (label.domain != AF_UNIX)
        ask_address(SYS_getpeername, descriptor, &label);
    label.role = SOCKET_ACCEPTED;
    return descriptors_opened_socket(call, descriptor, &label);
}

int descriptors_copied(struct call call, int descriptor, int original)
{
    if (descriptor < 0 || descriptor == original)
        return descriptor;
    union {
        char text[MAX_COPIED_LABEL_BYTES];
        struct ledger_socket_label socket;
    } copy;
    struct label label;
    enum kind kind = copy_label(original, &copy, sizeof copy, &label);
    if (kind != KIND_NONE)
        return opened(call, descriptor, kind, label);
    if (!ask_protocol(descriptor, &copy.socket))
        return descriptors_opened_file(call, descriptor, NULL);
    copy.socket.role =
        ask_address(SYS_getpeername, descriptor, &copy.socket) ? SOCKET_CONNECTED : SOCKET_FRESH;
    return descriptors_opened_socket(call, descriptor, &copy.socket);
}

void descriptors_set_socket_role(int descriptor, enum ledger_socket_role role, const void *address,
                                 size_t address_bytes)
{
    struct thread *thread = enter(descriptor);
    if (!thread)
        return;
    struct handle *handle = table_lock(name_of((unsigned)descriptor));
    if (handle && handle->row->kind == KIND_SOCKET) {
        // An inherited row has room only for the address that it had.
        struct ledger_socket_label label = {0};
        size_t bytes = handle->row->label_bytes;
        memcpy(&label, handle->row->label, bytes < sizeof label ? bytes : sizeof label);
        label.role = role;
        if (address)
            set_address(&label, address, address_bytes);
        else
            ask_address(SYS_getsockname, descriptor, &label);
        rows_begin_change(handle);
        rows_set_label(handle, LABEL_SOCKET, &label, sizeof label);
        rows_end_change(handle);
    }
    if (handle)
        table_unlock(handle);
    thread_leave(thread);
}

void descriptors_used(const uintptr_t *frame, int descriptor)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    // Rows are never unmapped. If another thread closes the socket meanwhile, the program's own
    // write was as much of a race as this is.
    struct handle *handle = table_lock(name_of((unsigned)descriptor));
    struct ledger_row *row = handle && handle->row->kind == KIND_SOCKET ? handle->row : NULL;
    if (handle)
        table_unlock(handle);
    bool skipped = row && runtime_list && runtime_skips_use(row->site, thread->tally.tick);
    uint32_t site = row && !skipped ? capture_site(thread, frame, KIND_NONE, "") : 0;
    uint32_t writer = (uint32_t)load_relaxed(&thread->id);
    if ((site || skipped) && (load_relaxed(&row->use_site) != site || row->thread_id != writer ||
                              load_relaxed(&row->use_tick) != thread->tally.tick)) {
        row->thread_id = writer;
        store_release(&row->use_site, site); // After the site's definition.
        store_relaxed(&row->use_tick, thread->tally.tick);
        store_release(&page_of(row)->changed, 1);
    }
    thread_leave(thread);
}

static void note_closed(struct thread *thread, unsigned first, unsigned last)
{
    struct ledger_closed *closed = journal_begin(thread, RECORD_CLOSED, sizeof *closed);
    if (!closed)
        return;
    closed->first = first;
    closed->last = last;
    journal_publish(&closed->record);
}

bool descriptors_closing(int descriptor)
{
    struct thread *thread = enter(descriptor);
    if (!thread)
        return false;
    bool known = table_remove(name_of((unsigned)descriptor));
    thread_leave(thread);
    return !known;
}

void descriptors_closed_unknown(int descriptor)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    note_closed(thread, (unsigned)descriptor, (unsigned)descriptor);
    thread_leave(thread);
}

void descriptors_closing_range(unsigned first, unsigned last, int flags)
{
    struct thread *thread = first <= last && !(flags & ~CLOSE_RANGE_UNSHARE) ? enter(0) : NULL;
    if (!thread)
        return;
    table_remove_range(name_of(first), last);
    note_closed(thread, first, last);
    thread_leave(thread);
}
