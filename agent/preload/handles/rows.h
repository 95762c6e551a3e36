// Hands out the ledger's rows, each with a private record of the handle that it shows.
#pragma once

#include "ledger/ledger.h"
#include "preload/core/base.h"

struct thread;

// A family is a space of keys. Scopes divide it further, such as by connection.
enum family { FAMILY_DESCRIPTOR = 1, FAMILY_POINTER };

struct handle_name {
    enum family family;
    uint64_t scope;
    uint64_t key;
};

struct handle {
    struct handle *next;
    struct handle_name name;
    struct ledger_row *row;
    struct row_pool *pool;
};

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

// Cuts the label to fit.
void rows_set_label(struct handle *handle, enum ledger_label_format format, const void *label,
                    size_t bytes);

// Copies a row that another thread may be changing. `room` is at least a row without its label.
// Returns the bytes copied, or zero if it was vacant, changing or too long.
size_t rows_copy(const struct handle *handle, struct ledger_row *copy, size_t room);

// Visits every row, vacant or not, without a lock, until `visit` returns false.
void rows_visit(bool (*visit)(const struct handle *handle, void *context), void *context);
size_t rows_page_count(void);
