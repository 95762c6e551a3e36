// What hooks call to follow a labelled handle. All of it keeps errno.
#pragma once

#include "ledger/kind.h"
#include "preload/handles/rows.h"
#include "preload/loader/hook.h"

struct call {
    const uintptr_t *frame;
    const char *function;
};

// In hook_NAME, the call to NAME.
#define THIS_CALL ((struct call){FRAME, &__func__[sizeof "hook_" - 1]})

struct label {
    enum ledger_label_format format;
    const void *text;
    size_t bytes;
};

// `text` may be NULL. At most `limit` bytes of it are read.
struct label track_label(enum ledger_label_format format, const char *text, size_t limit);

// A pointer as a key, a scope or a group. A scan for pointers must not find it.
static inline uint64_t track_key(const void *pointer)
{
    return ~(uintptr_t)pointer;
}

static inline struct handle_name track_pointer(const void *pointer)
{
    return (struct handle_name){FAMILY_POINTER, 0, track_key(pointer)};
}

// A runtime counts its own object for the handle that is now being acquired at this site, so the
// native one gets no row.
INTERNAL PER_THREAD uint32_t track_delegated_site;

struct acquisition {
    enum kind kind;
    uint32_t site; // Zero if the handle is not to be followed.
    uint32_t outer_site;
    uint64_t image;
    uint64_t group; // Set it before track_end, for a handle that goes when its parent does.
};

// Brackets the real call, so that the heap that it allocates is shown under the handle.
struct acquisition track_begin(struct call call, enum kind kind);
void track_end(struct acquisition acquisition, bool acquired, struct handle_name name,
               struct label label);

// False for a call that a library makes to itself, or one under track_hide_inner.
bool track_is_outermost(const struct library *library, struct call call);
struct acquisition track_begin_outermost(const struct library *library, struct call call,
                                         enum kind kind);

// Hooks a function that returns a new handle, or NULL. `text`, its label, may be NULL.
#define LIBRARY_CREATING(library, function, kind, parameters, arguments, text)               \
    LIBRARY_HOOK(library, void *, function, UNWRAP parameters)                               \
    {                                                                                        \
        struct acquisition acquisition = track_begin_outermost(&(library), THIS_CALL, kind); \
        void *handle = REAL(function) arguments;                                             \
        track_end(acquisition, handle, track_pointer(handle),                                \
                  track_label(LABEL_TEXT, text, SIZE_MAX));                                  \
        return handle;                                                                       \
    }

// For a library that wraps others, whose handles would repeat its own. Lasts until the call ends.
struct acquisition track_hide_inner(struct acquisition acquisition);

// Brackets a call that allocates on behalf of a handle that exists already.
struct acquisition track_begin_use(struct handle_name name);
void track_end_use(struct acquisition acquisition);

// For a handle that owns no heap. The name's scope, unless zero, is also its group.
void track_acquire(struct call call, enum kind kind, struct handle_name name, uint64_t bytes,
                   struct label label);

void track_relabel(struct handle_name name, struct label label);

// Takes time in proportion to the group's members.
void track_release_group(enum family family, uint64_t group);

// Call it before the real release, after which another thread may be given the same name.
// Returns whether the handle was known.
bool track_release(struct handle_name name);

// For a release that may be refused. The handle is hidden from the first call on, so that the
// name is free, and the second either releases it or puts it back.
struct handle *track_begin_release(struct handle_name name);
void track_end_release(struct handle *handle, bool released);

// For use between thread_enter and thread_leave. `facts` gives the row's kind, flags, site, bytes
// and thread_id.
void track_add(struct thread *thread, struct handle_name name, const struct ledger_row *facts,
               struct label label);
void track_add_member(struct thread *thread, struct handle_name name, uint64_t group,
                      const struct ledger_row *facts, struct label label);

// Likewise, but leaves the handle out of the table. NULL if there is no room.
struct handle *track_make(struct thread *thread, struct handle_name name,
                          const struct ledger_row *facts, struct label label);
