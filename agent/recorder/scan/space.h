// Reading another process's memory. Pages that it has never touched are not read, since that would
// make them resident. Anything may change or vanish between two reads.
#pragma once

#include "arch/arch.h"
#include "recorder/scan/target.h"

enum { SPACE_WINDOW_BYTES = 256 << 10, SPACE_PAGEMAP_ENTRIES = 4096 };

struct space {
    const struct scan_target *target;
    bool with_file_pages; // In a private mapping, those are pages that were never written to.
    uint64_t start;       // Of the window.
    uint64_t end;
    uint64_t first_page; // Of the entries.
    uint64_t page_count;
    uint64_t entries[SPACE_PAGEMAP_ENTRIES];
    uint64_t window[SPACE_WINDOW_BYTES / sizeof(uint64_t)];
};

static inline uint64_t page_floor(uint64_t address)
{
    return address & ~(arch_page_bytes() - 1);
}

static inline uint64_t page_ceiling(uint64_t address)
{
    return page_floor(address + arch_page_bytes() - 1);
}

// For g_free.
struct space *space_new(const struct scan_target *target);

// Makes the next read a fresh one.
void space_forget(struct space *space);

// Whether the process has ended or execed.
bool space_is_gone(const struct space *space);

bool space_has_data(struct space *space, uint64_t page);

// Whether a large range that was never touched costs next to nothing to pass over.
bool space_skips_untouched(const struct space *space);

// Reads exactly this, past the window.
bool space_read(const struct space *space, uint64_t address, void *into, size_t bytes);

uint64_t space_load(struct space *space, uint64_t address, uint64_t ahead, const uint64_t **words);

// Points `*words` at the memory from `address`, which is aligned, or sets it to NULL if there is
// none to read there. Returns where that ends. It may read on up to `ahead`. The words last until
// the next call.
static inline uint64_t space_peek(struct space *space, uint64_t address, uint64_t ahead,
                                  const uint64_t **words)
{
    if (address - space->start >= space->end - space->start)
        return space_load(space, address, ahead, words);
    *words = space->window + (address - space->start) / sizeof(uint64_t);
    return space->end;
}

// One word, or zero.
static inline uint64_t space_word(struct space *space, uint64_t address, uint64_t ahead)
{
    const uint64_t *word = NULL;
    space_peek(space, address, ahead, &word);
    return word ? *word : 0;
}

// Above a gigabyte, it is estimated from evenly spaced samples.
int64_t space_resident_bytes(struct space *space, uint64_t start, uint64_t end);
