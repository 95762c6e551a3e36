// Hands out the ledger's rows, each with a private record of the handle that it shows.
#pragma once

#include "ledger/ledger.h"
#include "preload/base/base.h"

struct thread;

// A family is a space of keys. Scopes divide it further, such as by connection.
enum family {
    FAMILY_DESCRIPTOR = 1,
    FAMILY_POINTER,
    FAMILY_GROUP,    // Has no row: see groups.h.
    FAMILY_PREPARED, // A name on a database server.
    FAMILY_RESLIST,
    FAMILY_MARKED, // Through tenure.h.
    FAMILY_THREAD,
    FAMILY_MAPPING,
    FAMILY_RUNTIME,
    FAMILY_FOLLOWED, // Through --follow.
};

struct handle_name {
    enum family family;
    uint64_t scope;
    uint64_t key;
};

struct handle {
    struct handle *next;
    struct handle_name name;
    struct ledger_row *row;
    struct handle *left, *right; // Its neighbours in its group, or in the tree of mappings.
    uint64_t group;              // Zero for none.
    uint64_t state;              // Starts as zero, and is for the family's hooks to use.
    uint32_t generation;         // Tells apart the handles that have had this record.
    uint32_t pool;               // Where its row came from.
    bool is_from_clean_up;       // Acquired while an interpreter was ending.
};

// Identifies a handle even after it has been released and its name reused.
struct handle_identity {
    struct handle_name name;
    const struct handle *handle;
    uint32_t generation;
};

static inline struct handle_identity rows_identify(const struct handle *handle)
{
    return (struct handle_identity){handle->name, handle, handle->generation};
}

// A handle whose vacant row has room for the label, or for as much as any row holds. Or NULL.
struct handle *rows_take(struct thread *thread, size_t label_bytes);

// Vacates the row.
void rows_give_back(struct handle *handle);

// Changes to a row come between these two. The caller has the handle to itself.
static inline struct ledger_row *rows_begin_change(struct handle *handle)
{
    struct ledger_row *row = handle->row;
    store_relaxed(&row->sequence, load_relaxed(&row->sequence) | 1);
    atomic_thread_fence(memory_order_release);
    return row;
}
void rows_end_change(struct handle *handle);

// Part of a change. Moves the handle to a longer row if need be, and cuts the label to fit.
void rows_set_label(struct handle *handle, enum ledger_label_format format, const void *label,
                    size_t bytes);

// Copies a row that another thread may be changing. `room` is at least a row without its label.
// Returns the bytes copied, or zero if it was vacant, changing or too long.
size_t rows_copy(const struct handle *handle, struct ledger_row *copy, size_t room);

// Visits every row, vacant or not, without a lock, until `visit` returns false.
void rows_visit(bool (*visit)(const struct handle *handle, void *context), void *context);
size_t rows_page_count(void);
