#include "recorder/tally/estate.h"
#include "recorder/tally/reader_private.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = READER_CHUNK_PAGES * LEDGER_PAGE_BYTES,
    UNTOUCHED_PAGES_ALLOWED = 4096, // Claimed, but not yet written to.
    SEARCHES_PER_OBSERVATION = 256,
    FREE_PAGE_ATTEMPTS = 1000,
};

static bool map_chunk(struct reader *reader, size_t index)
{
    if (reader->chunks[index])
        return true;
    void *chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, reader->descriptor,
                       (off_t)(index * CHUNK_BYTES));
    if (chunk != MAP_FAILED)
        reader->chunks[index] = chunk;
    reader->unmapped |= chunk == MAP_FAILED;
    return chunk != MAP_FAILED;
}

static void clear_progress(void *progress)
{
    g_free(((struct page_progress *)progress)->seen);
    memset(progress, 0, sizeof(struct page_progress));
}

// A hole in a memfd of huge pages faults when none is left.
off_t reader_ledger_bytes(int descriptor)
{
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs system;
    struct stat status;
    bool is_safe = seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(descriptor, &system) == 0 &&
                   system.f_type == TMPFS_MAGIC && fstat(descriptor, &status) == 0;
    return is_safe ? status.st_size : -1;
}

int *reader_descriptor(struct reader *reader)
{
    return &reader->descriptor;
}

struct reader *reader_open(int descriptor, const struct reader_visitor *visitor, void *context)
{
    struct reader *reader = g_new0(struct reader, 1);
    reader->descriptor = descriptor;
    reader->visitor = visitor;
    reader->context = context;
    reader->pages = g_array_new(false, true, sizeof(struct page_progress));
    g_array_set_clear_func(reader->pages, clear_progress);
    reader->site_offsets = g_array_new(false, true, sizeof(uint32_t));
    reader->site_kinds = g_array_new(false, true, 1);
    reader->frame_offsets = g_array_new(false, true, sizeof(uint32_t));

    if (reader_ledger_bytes(descriptor) < LEDGER_PAGE_BYTES || !map_chunk(reader, 0)) {
        reader_close(reader);
        return NULL;
    }
    reader->header = (struct ledger_header *)reader->chunks[0];
    return reader;
}

void reader_hold_exit(struct reader *reader, uint32_t milliseconds)
{
    atomic_store(&reader->header->hold_at_exit_ms, milliseconds);
}

void reader_excuse_exit(struct reader *reader, uint32_t below_ms)
{
    atomic_store(&reader->header->excused_below_ms, below_ms);
}

void reader_release_exit(struct reader *reader)
{
    if (atomic_exchange(&reader->header->hold_at_exit_ms, 0))
        syscall(SYS_futex, &reader->header->hold_at_exit_ms, FUTEX_WAKE, INT_MAX);
}

void reader_close(struct reader *reader)
{
    if (reader->header)
        reader_release_exit(reader);
    for (size_t i = 0; i < G_N_ELEMENTS(reader->chunks) && reader->chunks[i]; i++)
        munmap(reader->chunks[i], CHUNK_BYTES);
    g_clear_pointer(&reader->estate, estate_close);
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    g_array_unref(reader->pages);
    g_array_unref(reader->site_offsets);
    g_array_unref(reader->frame_offsets);
    g_array_unref(reader->site_kinds);
    g_free(reader);
}

// Reading a hole would fill it, so a wild `last_page` must not be believed.
static void find_new_pages(struct reader *reader)
{
    uint64_t count = atomic_load(&reader->header->last_page) + 1ULL;
    if (count <= reader->pages->len)
        return;
    if (reader->descriptor < 0)
        reader->visitor->fetch_descriptor(reader->context);
    struct stat status;
    if (fstat(reader->descriptor, &status) != 0)
        return;
    if (count > (uint64_t)status.st_blocks / (LEDGER_PAGE_BYTES / 512) + UNTOUCHED_PAGES_ALLOWED) {
        reader->damaged = true;
        off_t hole = lseek(reader->descriptor, 0, SEEK_HOLE);
        count = hole > 0 ? hole / LEDGER_PAGE_BYTES : 0;
    }
    count = MIN(count, (uint64_t)MIN(status.st_size / LEDGER_PAGE_BYTES, LEDGER_MAX_PAGES));
    for (size_t chunk = 0; chunk * READER_CHUNK_PAGES < count; chunk++)
        if (!map_chunk(reader, chunk))
            count = chunk * READER_CHUNK_PAGES;
    if (count > reader->pages->len)
        g_array_set_size(reader->pages, count);
}

void reader_read_definitions(struct reader *reader)
{
    find_new_pages(reader);
    for (uint32_t number = 1; number < reader->pages->len; number++) {
        if (reader_progress(reader, number)->finished)
            continue;
        struct ledger_page *page = reader_page(reader, number);
        uint32_t state = atomic_load_explicit(&page->state, memory_order_acquire);
        if (state == PAGE_FREE || READ_ONCE(page->type) != PAGE_DEFINITIONS)
            continue;
        reader_read_records(reader, number, PAGE_DEFINITIONS);
        reader_progress(reader, number)->finished = state == PAGE_SEALED;
    }
}

static void free_page(struct reader *reader, uint32_t number)
{
    struct ledger_page *page = reader_page(reader, number);
    struct page_progress *progress = reader_progress(reader, number);
    if (reader->estate && progress->has_warning) {
        progress->finished = true;
        return;
    }
    if (reader->estate && READ_ONCE(page->type) == PAGE_CELLS)
        estate_absorb(reader, number);
    clear_progress(progress);
    atomic_store(&page->state, PAGE_FREE);
    uint64_t top = atomic_load(&reader->header->free_pages);
    for (int attempt = 0; attempt < FREE_PAGE_ATTEMPTS; attempt++) {
        atomic_store(&page->next_free, (uint32_t)top);
        uint64_t pushed = ((top >> 32) + 1) << 32 | number;
        if (atomic_compare_exchange_strong(&reader->header->free_pages, &top, pushed))
            return;
    }
}

static int64_t take_growth(const _Atomic uint64_t *counter, _Atomic uint64_t *seen)
{
    uint64_t now = atomic_load_explicit(counter, memory_order_acquire);
    uint64_t growth = now - atomic_load_explicit(seen, memory_order_relaxed);
    atomic_store_explicit(seen, now, memory_order_relaxed);
    return (int64_t)growth;
}

void reader_visit_change(struct reader *reader, const struct cell_change *change)
{
    uint64_t counts = change->acquired | change->released;
    uint64_t bytes = change->acquired_bytes | change->released_bytes;
    if (counts >> 48 || bytes >> 60)
        reader->damaged = true;
    else if (counts | bytes)
        reader->visitor->cell(reader->context, change);
}

static void read_cell(struct reader *reader, const struct ledger_cell *cell,
                      struct ledger_cell *seen, uint32_t tick)
{
    struct cell_change change = {
        .released = take_growth(&cell->released, &seen->released),
        .released_bytes = take_growth(&cell->released_bytes, &seen->released_bytes),
        .acquired = take_growth(&cell->acquired, &seen->acquired),
        .acquired_bytes = take_growth(&cell->acquired_bytes, &seen->acquired_bytes)};
    change.site = READ_ONCE(cell->site);
    change.birth = reader_own_tick(reader->first_tick, READ_ONCE(cell->birth));
    change.tick = tick;
    change.peak_bytes = atomic_load_explicit(&cell->peak_bytes, memory_order_relaxed);
    reader_visit_change(reader, &change);
}

static void read_cells(struct reader *reader, uint32_t number, uint32_t tick, bool last_time)
{
    struct ledger_page *page = reader_page(reader, number);
    uint32_t used = atomic_load_explicit(&page->used, memory_order_acquire);
    if (used > LEDGER_CELLS_PER_PAGE) {
        reader->damaged = true;
        return;
    }
    struct page_progress *progress = reader_progress(reader, number);
    if (!progress->seen && !last_time)
        progress->seen = g_new0(struct ledger_cell, LEDGER_CELLS_PER_PAGE);
    struct ledger_cell *seen = progress->seen;
    const struct ledger_cell *cells = (const struct ledger_cell *)page->payload;
    for (uint32_t i = 0; i < used; i++)
        read_cell(reader, &cells[i], seen ? &seen[i] : &(struct ledger_cell){0}, tick);
}

static struct ledger_row *row_at(const struct reader *reader, uint32_t slot)
{
    uint32_t number = slot / READER_ROWS_PER_PAGE;
    size_t offset =
        (size_t)(slot % READER_ROWS_PER_PAGE) * reader_progress(reader, number)->row_bytes;
    return (struct ledger_row *)(reader_page(reader, number)->payload + offset);
}

bool reader_row_unchanged(const struct reader *reader, uint32_t slot, uint32_t sequence)
{
    return atomic_load(&row_at(reader, slot)->sequence) == sequence;
}

// False if the row is being written.
static bool read_row(struct reader *reader, uint32_t slot, size_t row_bytes)
{
    _Alignas(struct ledger_row) unsigned char buffer[LEDGER_PAYLOAD_BYTES + 1];
    struct ledger_row *copy = (struct ledger_row *)buffer;
    const struct ledger_row *row = row_at(reader, slot);
    uint32_t sequence = atomic_load_explicit(&row->sequence, memory_order_acquire);
    memcpy(buffer, row, row_bytes);
    atomic_thread_fence(memory_order_acquire);
    if (sequence % 2 || !reader_row_unchanged(reader, slot, sequence))
        return false;
    if (copy->kind == KIND_NONE) {
        copy->label_bytes = 0;
    } else if (copy->kind >= KIND_COUNT || !kind_traits[copy->kind].labelled ||
               copy->label_bytes > row_bytes - sizeof *row || copy->bytes >> 60) {
        reader->damaged = true;
        return true;
    }
    copy->birth = reader_own_tick(reader->first_tick, copy->birth);
    copy->label[copy->label_bytes] = '\0';
    reader->visitor->row(reader->context, slot, copy);
    return true;
}

static void read_rows(struct reader *reader, uint32_t number, bool final)
{
    struct ledger_page *page = reader_page(reader, number);
    struct page_progress *progress = reader_progress(reader, number);
    // A process may have died between changing a row and saying so.
    bool changed = atomic_load(&page->changed) && atomic_exchange(&page->changed, 0);
    if (!changed && !progress->row_was_torn && !final)
        return;
    uint32_t row_bytes = READ_ONCE(page->row_bytes);
    if (row_bytes < sizeof(struct ledger_row) || row_bytes > LEDGER_PAYLOAD_BYTES ||
        row_bytes % 8) {
        reader->damaged = true;
        return;
    }
    if (!progress->row_bytes) // It never changes, so every slot that was visited stays in bounds.
        progress->row_bytes = row_bytes;
    row_bytes = progress->row_bytes;
    bool torn = false;
    for (uint32_t i = 0; i < LEDGER_PAYLOAD_BYTES / row_bytes; i++)
        torn |= !read_row(reader, number * READER_ROWS_PER_PAGE + i, row_bytes);
    reader_progress(reader, number)->row_was_torn = torn;
}

static void read_page(struct reader *reader, uint32_t number, uint32_t tick, bool final)
{
    struct ledger_page *page = reader_page(reader, number);
    uint32_t state = atomic_load_explicit(&page->state, memory_order_acquire);
    if (state == PAGE_FREE)
        return;
    uint32_t type = READ_ONCE(page->type);
    uint32_t page_tick = reader_own_tick(reader->first_tick, READ_ONCE(page->tick));
    if (state > PAGE_SEALED || type < PAGE_CELLS || type > PAGE_ROWS ||
        (type == PAGE_CELLS && page_tick > tick)) {
        reader->damaged = true;
        return;
    }
    if (type == PAGE_ROWS)
        read_rows(reader, number, final);
    if (type == PAGE_EVENTS)
        reader_read_records(reader, number, PAGE_EVENTS);
    else if (type == PAGE_CELLS && (page_tick < tick || final))
        read_cells(reader, number, page_tick, final || state == PAGE_SEALED);
    else
        return;
    if (state == PAGE_SEALED && !final)
        free_page(reader, number);
}

void reader_catch_up(struct reader *reader)
{
    atomic_store(&reader->header->tick, reader->first_tick);
    reader_read_definitions(reader);
    reader->catching_up = true;
    for (uint32_t number = 1; number < reader->pages->len; number++) {
        struct ledger_page *page = reader_page(reader, number);
        if (atomic_load(&page->state) == PAGE_FREE)
            continue;
        if (READ_ONCE(page->type) == PAGE_EVENTS)
            reader_read_records(reader, number, PAGE_EVENTS);
        reader_progress(reader, number)->row_was_torn = READ_ONCE(page->type) == PAGE_ROWS;
    }
    reader->catching_up = false;
}

void reader_observe(struct reader *reader, uint32_t tick, bool final)
{
    atomic_store(&reader->header->tick, reader->first_tick + tick);
    reader->searches_left = SEARCHES_PER_OBSERVATION;
    reader_read_definitions(reader);
    uint32_t count = reader->pages->len;
    for (uint32_t number = 1; number < count; number++)
        if (!reader_progress(reader, number)->finished)
            read_page(reader, number, tick, final);
}

struct ledger_status reader_status(const struct reader *reader)
{
    const struct ledger_header *header = reader->header;
    uint32_t ending = atomic_load(&header->ending);
    struct ledger_status status = {.ending = ending <= ENDING_EXEC ? ending : ENDING_NONE,
                                   .exit_code = atomic_load(&header->exit_code) & 0xff,
                                   .children_started = atomic_load(&header->children_started),
                                   .linked_in = atomic_load(&header->linked_in),
                                   .followed = atomic_load(&header->followed),
                                   .has_wide_blocks = atomic_load(&header->has_wide_blocks),
                                   .damaged = reader->damaged || ending > ENDING_EXEC,
                                   .unmapped = reader->unmapped};
    for (size_t i = 0; i < LOSS_COUNT; i++)
        status.losses[i] = atomic_load(&header->losses[i]);
    return status;
}

union demand reader_demand(const struct reader *reader, size_t pool)
{
    return (union demand){reader->header->demands[pool]};
}

struct runtime_status reader_runtime(const struct reader *reader, enum runtime_id id)
{
    const struct ledger_runtime *shared = &reader->header->runtimes[id];
    uint32_t state = shared->state; // It is stored last, so it is read first.
    struct runtime_status status = {state, shared->heap_limit, shared->counters};
    for (size_t i = 0; i < LEDGER_RUNTIME_FIGURES; i++)
        status.figures[i] = shared->figures[i];
    return status;
}

struct ledger_walks *reader_walks(struct reader *reader, enum runtime_id id)
{
    return &reader->header->runtimes[id].walks;
}

const struct ledger_exhaustion *reader_exhaustion(const struct reader *reader, enum runtime_id id)
{
    return &reader->header->runtimes[id].exhaustion;
}

void reader_layout(const struct reader *reader, struct ledger_layout *layout)
{
    const struct ledger_header *header = reader->header;
    uint32_t regions = header->region_count;
    *layout = (struct ledger_layout){header->block_map,
                                     header->first_thread,
                                     header->exit_thread,
                                     header->exit_stack,
                                     .parked_threads = header->parked_threads,
                                     .first_tick = reader->first_tick,
                                     .region_count = MIN(regions, LEDGER_MAX_REGIONS)};
    for (size_t i = 0; i < LEDGER_EXIT_REGISTERS; i++)
        layout->exit_registers[i] = header->exit_registers[i];
    for (uint32_t i = 0; i < layout->region_count; i++) {
        layout->regions[i].start = header->regions[i].start;
        layout->regions[i].end = layout->regions[i].start + header->regions[i].bytes;
    }
}

void reader_note_damage(struct reader *reader)
{
    reader->damaged = true;
}
