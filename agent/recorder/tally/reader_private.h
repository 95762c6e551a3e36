// Shared by the two halves of the ledger reader: reader.c for pages, records.c for records.
#pragma once

#include "recorder/tally/reader.h"

#include <glib.h>

// Chunks are mapped as the ledger grows, so a small process needs little address space.
enum { READER_CHUNK_PAGES = 1024 };

struct page_progress {
    uint16_t read_bytes; // Of records.
    uint16_t row_bytes;
    bool finished;            // A sealed page of definitions, or one that is kept.
    bool has_warning;         // A successor would need it.
    bool row_was_torn;        // So the page must be read again.
    struct ledger_cell *seen; // An open page's cells as they were last read.
};

struct reader {
    int descriptor;
    const struct reader_visitor *visitor;
    void *context;
    struct ledger_header *header;
    struct ledger_page *chunks[LEDGER_MAX_PAGES / READER_CHUNK_PAGES];
    GArray *pages; // struct page_progress, for each page that may be read.
    // Where each id is defined, as an offset in the ledger. Zero if it is not.
    GArray *site_offsets;
    GArray *frame_offsets;
    GArray *site_kinds;     // A byte each.
    unsigned searches_left; // For missing definitions, in this observation.
    struct estate *estate;  // Or NULL.
    uint32_t first_tick;
    bool catching_up; // Events are old news, but for warnings.
    bool damaged;
    bool unmapped;
};

static inline struct ledger_page *reader_page(const struct reader *reader, uint32_t number)
{
    return &reader->chunks[number / READER_CHUNK_PAGES][number % READER_CHUNK_PAGES];
}

static inline struct page_progress *reader_progress(const struct reader *reader, uint32_t number)
{
    return &g_array_index(reader->pages, struct page_progress, number);
}

// Reads a field just once, however the compiler might otherwise arrange it.
#define READ_ONCE(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

// Visits or indexes the records that a page has gained.
void reader_read_records(struct reader *reader, uint32_t number, enum ledger_page_type type);

// Starts `first_tick` in a ledger that another reader has read.
void reader_catch_up(struct reader *reader);

// Unless it is empty or absurd.
void reader_visit_change(struct reader *reader, const struct cell_change *change);
