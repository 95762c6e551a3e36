#include "preload/handles/rows.h"

#include "ledger/kind.h"
#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/thread/thread.h"

#include <string.h>

enum { POOL_SHARDS = 8, CHUNK_BYTES = 32 << 10, USUAL_ROW_BYTES = 192 };

static const uint32_t row_sizes[] = {80, 112, USUAL_ROW_BYTES, 448, 1344, LEDGER_PAYLOAD_BYTES};
enum { SIZE_COUNT = COUNT_OF(row_sizes) };

struct row_pool {
    _Alignas(64) lock_word lock;
    struct handle *vacant;
    char *unused; // The rest of a chunk, for the next row_pages.
    size_t unused_bytes;
};

struct row_page {
    struct row_page *next;
    uint32_t count;
    struct handle handles[];
};

static PER_PROCESS struct row_pool pools[POOL_SHARDS * SIZE_COUNT];
static PER_PROCESS _Atomic(struct row_page *) row_pages;
static PER_PROCESS _Atomic size_t page_count;

static uint32_t row_bytes_of(const struct handle *handle)
{
    return row_sizes[handle->pool % SIZE_COUNT];
}

static size_t label_room(const struct handle *handle)
{
    return row_bytes_of(handle) - sizeof(struct ledger_row);
}

static void add_page(struct row_pool *pool, uint32_t row_bytes)
{
    uint32_t count = LEDGER_PAYLOAD_BYTES / row_bytes;
    size_t bytes = sizeof(struct row_page) + count * sizeof(struct handle);
    if (pool->unused_bytes < bytes) {
        pool->unused_bytes = 0;
        atomic_signal_fence(memory_order_seq_cst);
        if (!(pool->unused = memory_take(CHUNK_BYTES)))
            return;
        pool->unused_bytes = CHUNK_BYTES;
    }
    struct ledger_page *page = pages_claim(PAGE_ROWS, 0, row_bytes);
    if (!page)
        return;
    pool->unused_bytes -= bytes;
    struct row_page *own = (void *)(pool->unused + pool->unused_bytes);
    own->count = count;
    for (size_t i = count; i-- > 0;) {
        own->handles[i] = (struct handle){.next = pool->vacant,
                                          .row = (void *)(page->payload + i * row_bytes),
                                          .pool = (uint32_t)(pool - pools)};
        pool->vacant = &own->handles[i];
    }
    own->next = row_pages;
    while (!atomic_compare_exchange_weak(&row_pages, &own->next, own)) {
    }
    page_count++;
}

static __attribute__((noinline)) struct handle *take_from_pool(const struct thread *thread,
                                                               size_t label_bytes)
{
    size_t size = 0;
    while (size + 1 < SIZE_COUNT && sizeof(struct ledger_row) + label_bytes > row_sizes[size])
        size++;
    struct row_pool *pool = &pools[(size_t)thread->number % POOL_SHARDS * SIZE_COUNT + size];
    if (!lock_take(&pool->lock))
        return NULL;
    if (!pool->vacant)
        add_page(pool, row_sizes[size]);
    struct handle *handle = pool->vacant;
    if (handle)
        pool->vacant = handle->next;
    lock_drop(&pool->lock);
    return handle;
}

struct handle *rows_take(struct thread *thread, size_t label_bytes)
{
    if (label_bytes == 0) // It is likely to get a label later.
        label_bytes = USUAL_ROW_BYTES - sizeof(struct ledger_row);
    struct handle *spare = thread->spare_handle;
    if (!spare || label_bytes > label_room(spare))
        return take_from_pool(thread, label_bytes);
    thread->spare_handle = NULL;
    return spare;
}

void rows_give_back(struct handle *handle)
{
    rows_begin_change(handle)->kind = KIND_NONE;
    rows_end_change(handle);
    handle->generation++;
    struct thread *thread = thread_current;
    struct handle *spare = thread->spare_handle;
    if (row_bytes_of(handle) <= USUAL_ROW_BYTES &&
        (!spare || row_bytes_of(spare) < row_bytes_of(handle))) {
        thread->spare_handle = handle;
        handle = spare;
    }
    struct row_pool *pool = handle ? &pools[handle->pool] : NULL;
    if (!pool || !lock_take(&pool->lock))
        return;
    handle->next = pool->vacant;
    pool->vacant = handle;
    lock_drop(&pool->lock);
}

void rows_end_change(struct handle *handle)
{
    struct ledger_row *row = handle->row;
    store_release(&row->sequence, load_relaxed(&row->sequence) + 1);
    store_release(&page_of(row)->changed, 1);
}

// Leaves the new row in the middle of a change.
static void move_to_longer_row(struct handle *handle, size_t label_bytes)
{
    struct handle *spare = rows_take(thread_current, label_bytes);
    if (!spare)
        return;
    struct handle before = *handle;
    size_t start = offsetof(struct ledger_row, kind);
    memcpy((char *)rows_begin_change(spare) + start, (char *)before.row + start,
           sizeof(struct ledger_row) - start);
    lock_begin_fragile();
    handle->row = spare->row;
    handle->pool = spare->pool;
    spare->row = before.row;
    spare->pool = before.pool;
    lock_end_fragile();
    rows_give_back(spare);
}

void rows_set_label(struct handle *handle, enum ledger_label_format format, const void *label,
                    size_t bytes)
{
    if (unlikely(bytes > label_room(handle)) && row_bytes_of(handle) < LEDGER_PAYLOAD_BYTES)
        move_to_longer_row(handle, bytes);
    bytes = bytes < label_room(handle) ? bytes : label_room(handle);
    handle->row->label_format = format;
    handle->row->label_bytes = (uint32_t)bytes;
    if (bytes)
        memcpy(handle->row->label, label, bytes);
}

size_t rows_copy(const struct handle *handle, struct ledger_row *copy, size_t room)
{
    const struct ledger_row *row = handle->row;
    uint32_t sequence = load_acquire(&row->sequence);
    size_t bytes = sizeof *row + row->label_bytes;
    if (sequence % 2 != 0 || row->kind == KIND_NONE || bytes > room || bytes > row_bytes_of(handle))
        return 0;
    memcpy(copy, row, bytes);
    atomic_thread_fence(memory_order_acquire);
    return load_relaxed(&row->sequence) == sequence ? bytes : 0;
}

void rows_visit(bool (*visit)(const struct handle *handle, void *context), void *context)
{
    for (const struct row_page *page = row_pages; page; page = page->next)
        for (uint32_t i = 0; i < page->count; i++)
            if (!visit(&page->handles[i], context))
                return;
}

size_t rows_page_count(void)
{
    return page_count;
}
