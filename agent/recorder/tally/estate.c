#include "recorder/tally/estate.h"

#include "recorder/tally/reader_private.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ESTATE_OFFSET ((off_t)LEDGER_MAX_PAGES * LEDGER_PAGE_BYTES)

// The agent rounds births to aligned spans, which should be the successor's spans too.
enum { TICK_ALIGNMENT = 1 << 16 };

struct sums {
    uint64_t acquired;
    uint64_t acquired_bytes;
    uint64_t released;
    uint64_t released_bytes;
};

struct estate {
    char identity[ESTATE_IDENTITY_BYTES];
    // While a page is being absorbed: its number, and what it is about to change.
    _Atomic uint32_t page;
    uint32_t undo_count;
    struct undo {
        uint32_t index;
        struct sums sums;
    } undo[LEDGER_CELLS_PER_PAGE];
    // Two for each site: of the cohort being born, and of older ones.
    struct sums sums[2 * (LEDGER_MAX_SITES + 1)];
};

static bool has_estate(int ledger)
{
    return reader_ledger_bytes(ledger) >= ESTATE_OFFSET + (off_t)sizeof(struct estate);
}

static bool map_estate(struct reader *reader)
{
    void *estate = has_estate(reader->descriptor)
                       ? mmap(NULL, sizeof(struct estate), PROT_READ | PROT_WRITE, MAP_SHARED,
                              reader->descriptor, ESTATE_OFFSET)
                       : MAP_FAILED;
    reader->estate = estate == MAP_FAILED ? NULL : estate;
    return reader->estate != NULL;
}

void estate_found(struct reader *reader, const void *identity, size_t bytes)
{
    if (reader_ledger_bytes(reader->descriptor) == ESTATE_OFFSET &&
        ftruncate(reader->descriptor, ESTATE_OFFSET + sizeof(struct estate)) == 0 &&
        map_estate(reader))
        memcpy(reader->estate->identity, identity, bytes);
}

bool estate_read_identity(int ledger, void *identity, size_t bytes)
{
    return has_estate(ledger) && pread(ledger, identity, bytes, ESTATE_OFFSET) == (ssize_t)bytes;
}

void estate_close(struct estate *estate)
{
    munmap(estate, sizeof *estate);
}

void estate_absorb(struct reader *reader, uint32_t number)
{
    struct estate *estate = reader->estate;
    struct ledger_page *page = reader_page(reader, number);
    const struct ledger_cell *cells = (const struct ledger_cell *)page->payload;
    uint32_t used = page->used;
    used = MIN(used, LEDGER_CELLS_PER_PAGE);
    uint32_t indexes[LEDGER_CELLS_PER_PAGE];
    for (uint32_t i = 0; i < used; i++) {
        uint32_t site = READ_ONCE(cells[i].site);
        indexes[i] = 2 * (site <= LEDGER_MAX_SITES ? site : 0) + (cells[i].birth < page->tick);
        estate->undo[i] = (struct undo){indexes[i], estate->sums[indexes[i]]};
    }
    estate->undo_count = used;
    estate->page = number;
    for (uint32_t i = 0; i < used; i++) {
        struct sums *sums = &estate->sums[indexes[i]];
        sums->acquired += cells[i].acquired;
        sums->acquired_bytes += cells[i].acquired_bytes;
        sums->released += cells[i].released;
        sums->released_bytes += cells[i].released_bytes;
    }
    page->state = PAGE_FREE;
    estate->page = 0;
}

static void undo_unfinished(struct reader *reader)
{
    struct estate *estate = reader->estate;
    uint32_t number = estate->page;
    uint32_t count = READ_ONCE(estate->undo_count);
    bool unfinished = number != 0 && number < reader->pages->len &&
                      reader_page(reader, number)->state == PAGE_SEALED;
    for (uint32_t i = 0; unfinished && i < MIN(count, LEDGER_CELLS_PER_PAGE); i++) {
        uint32_t index = READ_ONCE(estate->undo[i].index);
        if (index < G_N_ELEMENTS(estate->sums))
            estate->sums[index] = estate->undo[i].sums;
    }
    estate->page = 0;
}

bool estate_inherit(struct reader *reader)
{
    if (!map_estate(reader))
        return false;
    reader->first_tick = (reader->header->tick / TICK_ALIGNMENT + 1) * TICK_ALIGNMENT;
    reader_catch_up(reader);
    undo_unfinished(reader);
    for (uint32_t site = 0; (site = reader_next_site(reader, site));) {
        for (uint32_t older = 0; older < 2; older++) {
            struct sums sums = reader->estate->sums[2 * site + older];
            struct cell_change change = {site,
                                         .tick = older,
                                         .acquired = (int64_t)sums.acquired,
                                         .acquired_bytes = (int64_t)sums.acquired_bytes,
                                         .released = (int64_t)sums.released,
                                         .released_bytes = (int64_t)sums.released_bytes};
            reader_visit_change(reader, &change);
        }
    }
    return true;
}
