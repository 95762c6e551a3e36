#include "recorder/scan/space.h"

#include <sys/ioctl.h>
#include <unistd.h>

// Bits of a pagemap entry: see the kernel's admin-guide/mm/pagemap.
enum { PAGE_IS_FILE = 61, PAGE_IS_SWAPPED = 62, PAGE_IS_PRESENT = 63 };
enum { SAMPLE_BYTES = 2 << 20, MAX_SAMPLES = 512 };
enum { SKIP_EVERY_BYTES = 16 << 20, LEAST_SKIP_BYTES = 1 << 30 };

// PAGEMAP_SCAN, of Linux 6.7, which older headers lack: see the same page.
enum { SCAN_PRESENT = 1 << 3, SCAN_SWAPPED = 1 << 4 };
struct page_search {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, all_of, any_of, returned;
};
#define SEARCH_PAGES _IOWR('f', 16, struct page_search)

struct space *space_new(const struct scan_target *target)
{
    struct space *space = g_new(struct space, 1);
    space->target = target;
    space->with_file_pages = true;
    space_forget(space);
    return space;
}

void space_forget(struct space *space)
{
    space->start = space->end = space->first_page = space->page_count = 0;
}

bool space_is_gone(const struct space *space)
{
    char byte = 0;
    return pread(space->target->memory, &byte, 1, 0) == 0;
}

bool space_read(const struct space *space, uint64_t address, void *into, size_t bytes)
{
    return pread(space->target->memory, into, bytes, (off_t)address) == (ssize_t)bytes;
}

// One read covers at most 16 MB, so the process's own mmap calls never wait long.
static uint64_t entry_of(struct space *space, uint64_t address, uint64_t ahead)
{
    uint64_t page = address / arch_page_bytes();
    if (page - space->first_page >= space->page_count) {
        uint64_t wanted =
            MIN(page_ceiling(ahead) / arch_page_bytes() - page, SPACE_PAGEMAP_ENTRIES);
        ssize_t bytes = pread(space->target->pagemap, space->entries, wanted * sizeof(uint64_t),
                              (off_t)(page * sizeof(uint64_t)));
        space->first_page = page;
        space->page_count = wanted;
        for (uint64_t i = MAX(bytes, 0) / sizeof(uint64_t); i < wanted; i++)
            space->entries[i] = 0;
    }
    return space->entries[page - space->first_page];
}

static bool counts(const struct space *space, uint64_t entry)
{
    return space->with_file_pages || !(entry >> PAGE_IS_FILE & 1);
}

static bool has_data(struct space *space, uint64_t address, uint64_t ahead)
{
    uint64_t entry = entry_of(space, address, ahead);
    return entry >> PAGE_IS_SWAPPED && counts(space, entry);
}

bool space_has_data(struct space *space, uint64_t page)
{
    return has_data(space, page, page + arch_page_bytes());
}

// The first page from `start` that may have data, or `end`. Zero if the kernel cannot search.
static uint64_t first_touched(const struct space *space, uint64_t start, uint64_t end)
{
    uint64_t region[3] = {0}; // Its start, end and categories.
    struct page_search search = {sizeof search,
                                 .start = start,
                                 .end = end,
                                 .regions = (uintptr_t)region,
                                 .region_count = 1,
                                 .max_pages = 1,
                                 .any_of = SCAN_PRESENT | SCAN_SWAPPED,
                                 .returned = SCAN_PRESENT | SCAN_SWAPPED};
    int found = ioctl(space->target->pagemap, SEARCH_PAGES, &search);
    return found < 0 ? 0 : found ? region[0] : end;
}

bool space_skips_untouched(const struct space *space)
{
    return first_touched(space, 0, arch_page_bytes()) != 0;
}

uint64_t space_load(struct space *space, uint64_t address, uint64_t ahead, const uint64_t **words)
{
    *words = NULL;
    ahead = MAX(ahead & ~UINT64_C(7), address + sizeof(uint64_t));
    if (space->target->abandoned)
        return ahead;
    uint64_t end = page_floor(address) + arch_page_bytes();
    bool wanted = ahead - address < arch_page_bytes() / 2 || has_data(space, address, ahead);
    uint64_t furthest = wanted ? MIN(ahead, address + SPACE_WINDOW_BYTES) : ahead;
    while (end < furthest && has_data(space, end, ahead) == wanted) {
        end += arch_page_bytes();
        if (!wanted && end % SKIP_EVERY_BYTES == 0 && end + LEAST_SKIP_BYTES < furthest) {
            uint64_t touched = first_touched(space, end, page_ceiling(furthest));
            end = MAX(end, touched);
        }
    }
    end = MIN(end, furthest);
    if (!wanted)
        return end;
    ssize_t bytes = pread(space->target->memory, space->window, end - address, (off_t)address);
    space->start = address;
    space->end = address + MAX(bytes, 0);
    if (bytes <= 0)
        return page_floor(address) + arch_page_bytes();
    *words = space->window;
    return space->end;
}

// From the first pages of a piece. Pages up to `ahead` will be asked for next.
static int64_t estimate_piece(struct space *space, uint64_t start, uint64_t end, uint64_t ahead)
{
    uint64_t sample_end = MIN(start + SAMPLE_BYTES, end);
    uint64_t present = 0;
    for (uint64_t page = start; page < sample_end; page += arch_page_bytes()) {
        uint64_t entry = entry_of(space, page, sample_end < end ? sample_end : ahead);
        present += entry >> PAGE_IS_PRESENT && counts(space, entry);
    }
    return (int64_t)(present * (end - start) / (sample_end - start) * arch_page_bytes());
}

int64_t space_resident_bytes(struct space *space, uint64_t start, uint64_t end)
{
    uint64_t stride = MAX(page_ceiling((end - start) / MAX_SAMPLES), SAMPLE_BYTES);
    int64_t total = 0;
    int64_t last_bytes = 0;
    uint64_t last = 0;
    for (uint64_t piece = start; piece < end; piece += stride) {
        int64_t bytes = estimate_piece(space, piece, MIN(piece + stride, end), end);
        total += bytes;
        last = bytes ? piece : last;
        last_bytes = bytes ?: last_bytes;
    }
    // An arena fills from its start, so its last piece in use may be empty but for the sample.
    if (last_bytes && stride > SAMPLE_BYTES)
        total += space_resident_bytes(space, last, MIN(last + stride, end)) - last_bytes;
    return total;
}
