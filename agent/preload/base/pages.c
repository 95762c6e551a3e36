#include "preload/base/pages.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/process.h"

#include <sys/mman.h>

enum {
    CHUNK_PAGES = 256,
    CHUNK_BYTES = CHUNK_PAGES * LEDGER_PAGE_BYTES,
    MAX_CHUNKS = LEDGER_MAX_PAGES / CHUNK_PAGES,
    // Bounds the ledger while a stopped recorder gives nothing back.
    MAX_RECYCLED_PAGES = 16384,
    RECYCLED_PAGES_PER_THREAD = 4,
};

typedef _Atomic(struct ledger_page *) chunk_table[MAX_CHUNKS];

UNTIL_FORK struct ledger_header *ledger;
static chunk_table tables[2];
static unsigned own_table;
static uint32_t page_count;
static PER_PROCESS _Atomic uint32_t last_page;
static PER_PROCESS _Atomic uint32_t lasting_pages;

bool pages_open(int memfd)
{
    struct ledger_page *earlier = tables[own_table][0];
    long first = 0;
    do
        first = raw_syscall(SYS_mmap, earlier, CHUNK_BYTES, PROT_READ | PROT_WRITE,
                            MAP_SHARED | (earlier ? MAP_FIXED : 0), memfd);
    while (first < 0 && memory_drop_ballast());
    if (first < 0)
        return false;
    tables[own_table][0] = (struct ledger_page *)first;
    ledger = (struct ledger_header *)first;
    page_count = LEDGER_MAX_PAGES;
    return true;
}

void pages_limit(uint32_t count)
{
    page_count = count;
}

// With an old size of zero, mremap maps a shared file again from that page on.
static struct ledger_page *map_chunk(uint32_t number)
{
    _Atomic(struct ledger_page *) *chunks = tables[own_table];
    uint32_t next = number;
    while (!chunks[next])
        next--;
    for (next++; next <= number; next++) {
        size_t overlap = arch_page_bytes();
        long again = raw_syscall(SYS_mremap, (char *)chunks[next - 1] + CHUNK_BYTES - overlap, 0,
                                 overlap + CHUNK_BYTES, MREMAP_MAYMOVE);
        if (again < 0)
            return NULL;
        raw_syscall(SYS_munmap, again, overlap);
        struct ledger_page *chunk = (struct ledger_page *)(again + overlap);
        struct ledger_page *absent = NULL;
        if (!atomic_compare_exchange_strong(&chunks[next], &absent, chunk))
            raw_syscall(SYS_munmap, chunk, CHUNK_BYTES);
    }
    return chunks[number];
}

static struct ledger_page *page_at(uint32_t index)
{
    struct ledger_page *chunk = map_chunk(index / CHUNK_PAGES);
    return chunk ? chunk + index % CHUNK_PAGES : NULL;
}

static struct ledger_page *pop_free_page(void)
{
    uint64_t word = ledger->free_pages;
    while ((uint32_t)word != 0 && (uint32_t)word <= last_page) {
        struct ledger_page *page = page_at((uint32_t)word);
        if (!page)
            break;
        uint64_t rest = ((word >> 32) + 1) << 32 | load_relaxed(&page->next_free);
        if (atomic_compare_exchange_weak(&ledger->free_pages, &word, rest))
            return page;
    }
    return NULL;
}

static struct ledger_page *add_page(bool lasting)
{
    uint64_t limit = (uint64_t)lasting_pages + MAX_RECYCLED_PAGES +
                     (uint64_t)process_thread_count * RECYCLED_PAGES_PER_THREAD;
    uint32_t last = last_page;
    struct ledger_page *page = NULL;
    do {
        if (last + 1 >= page_count || (!lasting && last >= limit))
            return NULL;
        page = page_at(last + 1);
    } while (page && !atomic_compare_exchange_strong(&last_page, &last, last + 1));

    uint32_t shown = ledger->last_page;
    while (page && shown <= last &&
           !atomic_compare_exchange_weak(&ledger->last_page, &shown, last + 1)) {
    }
    return page;
}

struct ledger_page *pages_claim(enum ledger_page_type type, uint32_t tick, uint32_t row_bytes)
{
    bool lasting = type == PAGE_DEFINITIONS || type == PAGE_ROWS;
    // Rows must start out vacant, and only a new page is blank.
    struct ledger_page *page = type == PAGE_ROWS ? NULL : pop_free_page();
    if (!page)
        page = add_page(lasting);
    if (!page)
        return NULL;
    lasting_pages += lasting;
    page->type = type;
    page->tick = tick;
    page->row_bytes = row_bytes;
    store_relaxed(&page->used, 0);
    store_release(&page->state, PAGE_OPEN);
    return page;
}

void pages_seal(struct ledger_page *page)
{
    store_release(&page->state, PAGE_SEALED);
}

void pages_note_loss(enum ledger_loss loss)
{
    if (ledger)
        ledger->losses[loss]++;
}

struct ledger_header *pages_set_aside(void)
{
    own_table = !own_table;
    return (struct ledger_header *)tables[!own_table][0];
}

static void unmap_chunks(chunk_table chunks, uint32_t first)
{
    for (uint32_t number = first; number < MAX_CHUNKS && chunks[number]; number++)
        raw_syscall(SYS_munmap, atomic_exchange(&chunks[number], NULL), CHUNK_BYTES);
}

void pages_drop_parent(void)
{
    unmap_chunks(tables[!own_table], 0);
}

void pages_disconnect(void)
{
    _Atomic(struct ledger_page *) *chunks = tables[own_table];
    for (uint32_t number = 0; number < MAX_CHUNKS && chunks[number]; number++)
        raw_syscall(SYS_mmap, chunks[number], CHUNK_BYTES, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

// Threads look at the header before they know whether they are to count.
void pages_drop_at_detach(void)
{
    unmap_chunks(tables[own_table], 1);
    pages_disconnect();
}
