#include "preload/base/memory.h"

#include "ledger/raw_syscall.h"
#include "preload/base/pages.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MIN_REGION_BYTES = 512 << 10, MIN_LASTING_REGION_BYTES = 64 << 10, MIN_BLOCK_BITS = 6 };

// Enough for a forked child to open its ledger and start counting.
enum { BALLAST_BYTES = 2 << 20 };

struct region {
    _Atomic uintptr_t start; // Zero while the entry is not in use.
    _Atomic uintptr_t next;
    size_t bytes;
    const struct arena *arena;
    _Atomic bool is_vacant; // A detach has left the entry for reuse.
};

struct arena {
    _Atomic(struct region *) current;
    _Atomic size_t bytes;
};

static struct region regions[LEDGER_MAX_REGIONS];
static _Atomic uint32_t region_count;
static _Atomic(void *) ballast;
static struct arena inherited_arena;
static PER_PROCESS struct arena process_arena;
static UNTIL_FORK struct arena lasting_arena;

// An entry of a free list. It lies in the free block, unless the kernel has dropped that block's
// pages: writing there would bring one back.
struct free_block {
    _Atomic uintptr_t next;
    void *block;
};

// Stacks of free blocks by size. Above the address, each word counts changes, against ABA.
static PER_PROCESS _Atomic uint64_t free_blocks[ARCH_ADDRESS_BITS];

void *memory_map(size_t bytes)
{
    long mapped =
        raw_syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    return mapped < 0 ? NULL : (void *)mapped;
}

static void take_ballast(void)
{
    void *fresh = ballast ? NULL : memory_map(BALLAST_BYTES);
    void *none = NULL;
    if (fresh && !atomic_compare_exchange_strong(&ballast, &none, fresh))
        raw_syscall(SYS_munmap, fresh, BALLAST_BYTES);
}

bool memory_drop_ballast(void)
{
    void *start = atomic_exchange(&ballast, NULL);
    return start && raw_syscall(SYS_munmap, start, BALLAST_BYTES) == 0;
}

// Under a tight limit, the program needs the room more.
static bool is_limited(int resource)
{
    struct rlimit limit = {0};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           limit.rlim_cur >= 16 * (rlim_t)BALLAST_BYTES;
}

void memory_prepare_for_limits(void)
{
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
        take_ballast();
}

static uint32_t regions_in_use(void)
{
    uint32_t count = region_count;
    return count < LEDGER_MAX_REGIONS ? count : LEDGER_MAX_REGIONS;
}

static void publish_region(uint32_t index)
{
    if (!ledger)
        return;
    ledger->regions[index].bytes = regions[index].bytes;
    ledger->regions[index].start = regions[index].start;
    ledger->region_count = regions_in_use();
}

void memory_publish(void)
{
    for (uint32_t index = 0; index < regions_in_use(); index++)
        publish_region(index);
}

static uint32_t claim_entry(void)
{
    for (uint32_t index = 0; index < regions_in_use(); index++)
        if (atomic_exchange(&regions[index].is_vacant, false))
            return index;
    return region_count++;
}

// Regions grow by an eighth of the total: few are needed, and mlockall finds little slack.
// A crowd of threads may find the same region `full`, and only the first one's addition is kept.
static bool add_region(struct arena *arena, const struct region *full, size_t needed)
{
    size_t least = arena == &lasting_arena ? MIN_LASTING_REGION_BYTES : MIN_REGION_BYTES;
    size_t bytes = align_up(needed + least + arena->bytes / 8, arch_page_bytes());
    if (region_count >= LEDGER_MAX_REGIONS)
        return false;
    void *start = memory_map(bytes);
    // The program may be near a limit on its memory.
    if (!start && memory_drop_ballast())
        start = memory_map(bytes);
    if (!start) {
        bytes = align_up(needed, arch_page_bytes()) + MEMORY_MAX_ALIGNMENT;
        if (!(start = memory_map(bytes)))
            return false;
    }
    if (arena != &inherited_arena)
        raw_syscall(SYS_madvise, start, bytes, MADV_WIPEONFORK);
    bool forestalled = arena->current != full;
    uint32_t index = forestalled ? LEDGER_MAX_REGIONS : claim_entry();
    if (index >= LEDGER_MAX_REGIONS) {
        raw_syscall(SYS_munmap, start, bytes);
        return forestalled;
    }
    struct region *region = &regions[index];
    region->arena = arena;
    region->bytes = bytes;
    region->next = (uintptr_t)start;
    region->start = (uintptr_t)start;
    arena->bytes += bytes;
    arena->current = region;
    publish_region(index);
    return true;
}

static void *carve(struct arena *arena, size_t bytes, size_t alignment)
{
    for (;;) {
        struct region *region = arena->current;
        uintptr_t next = region ? region->next : 0;
        uintptr_t start = align_up(next, alignment);
        if (region && start + bytes <= region->start + region->bytes) {
            if (atomic_compare_exchange_strong(&region->next, &next, start + bytes))
                return (void *)start;
        } else if (region == arena->current && !add_region(arena, region, bytes)) {
            return NULL;
        }
    }
}

static unsigned size_bits(size_t bytes)
{
    return bytes >> MIN_BLOCK_BITS ? log2_up(bytes) : MIN_BLOCK_BITS;
}

static uint64_t stack_word(uint64_t previous, uintptr_t top)
{
    return ((previous >> ARCH_ADDRESS_BITS) + 1) << ARCH_ADDRESS_BITS | top;
}

static uintptr_t stack_top(uint64_t word)
{
    return word & ((1UL << ARCH_ADDRESS_BITS) - 1);
}

// Another thread may have taken the entry and be writing to it. Its memory stays mapped, and the
// stack's word has then changed, so what is read here is thrown away.
__attribute__((no_sanitize("thread"))) static uintptr_t peek_next(struct free_block *entry)
{
    return stack_top(load_relaxed(&entry->next));
}

void *memory_take(size_t bytes)
{
    unsigned bits = size_bits(bytes);
    uint64_t word = free_blocks[bits];
    while (stack_top(word)) {
        struct free_block *entry = (void *)stack_top(word);
        uint64_t rest = stack_word(word, peek_next(entry));
        if (!atomic_compare_exchange_weak(&free_blocks[bits], &word, rest))
            continue;
        void *block = entry->block;
        store_relaxed(&entry->next, 0);
        entry->block = NULL;
        if (block != entry)
            memory_give_back(entry, sizeof *entry);
        return block;
    }
    bytes = 1UL << bits;
    return carve(&process_arena, bytes,
                 bytes < MEMORY_MAX_ALIGNMENT ? bytes : MEMORY_MAX_ALIGNMENT);
}

void memory_give_back(void *memory, size_t bytes)
{
    if (!memory)
        return;
    unsigned bits = size_bits(bytes);
    bytes = 1UL << bits;
    ASSERT((uintptr_t)memory % (bytes < MEMORY_MAX_ALIGNMENT ? bytes : MEMORY_MAX_ALIGNMENT) == 0);
    struct free_block *entry = NULL;
    // The kernel refuses to drop locked pages.
    if (bytes >= MEMORY_MAX_ALIGNMENT &&
        raw_syscall(SYS_madvise, memory, bytes, MADV_DONTNEED) == 0)
        entry = memory_take(sizeof *entry);
    else
        memset(memory, 0, bytes);
    entry = entry ? entry : memory;
    entry->block = memory;
    uint64_t word = free_blocks[bits];
    do
        store_relaxed(&entry->next, stack_top(word));
    while (!atomic_compare_exchange_weak(&free_blocks[bits], &word,
                                         stack_word(word, (uintptr_t)entry)));
}

void *memory_take_until_fork(size_t bytes)
{
    return carve(&lasting_arena, bytes, 1 << MIN_BLOCK_BITS);
}

void *memory_take_inherited(size_t bytes)
{
    return carve(&inherited_arena, bytes, 1 << MIN_BLOCK_BITS);
}

void *memory_install(_Atomic(void *) *slot, size_t bytes, bool inherited)
{
    void *present = load_acquire(slot);
    if (present)
        return present;
    void *fresh = inherited ? memory_take_inherited(bytes) : memory_take(bytes);
    if (atomic_compare_exchange_strong(slot, &present, fresh))
        return fresh;
    if (!inherited)
        memory_give_back(fresh, bytes);
    return present;
}

void memory_set_wiped_on_fork(bool wiped)
{
    for (struct region *region = regions; region < regions + regions_in_use(); region++)
        if (region->start && region->arena != &inherited_arena)
            raw_syscall(SYS_madvise, region->start, region->bytes,
                        wiped ? MADV_WIPEONFORK : MADV_KEEPONFORK);
}

static void unmap_around(const struct region *region, uintptr_t spared, size_t spared_bytes)
{
    uintptr_t end = region->start + region->bytes;
    bool has_spared = spared >= region->start && spared < end;
    uintptr_t gap_start = has_spared ? spared & ~(uintptr_t)(arch_page_bytes() - 1) : end;
    uintptr_t gap_end = has_spared ? align_up(spared + spared_bytes, arch_page_bytes()) : end;
    raw_syscall(SYS_munmap, region->start, gap_start - region->start);
    if (gap_end < end)
        raw_syscall(SYS_munmap, gap_end, end - gap_end);
}

void memory_drop_after_fork(const void *spared, size_t spared_bytes)
{
    uint32_t kept = 0;
    for (struct region *region = regions; region < regions + regions_in_use(); region++) {
        struct region copy = *region;
        region->start = 0;
        region->is_vacant = false;
        if (copy.start && copy.arena == &inherited_arena) {
            if (inherited_arena.current == region)
                inherited_arena.current = &regions[kept];
            regions[kept++] = copy;
        } else if (copy.start) {
            unmap_around(&copy, (uintptr_t)spared, spared_bytes);
        }
    }
    region_count = kept;
}

void memory_drop_at_detach(void)
{
    for (struct region *region = regions; region < regions + regions_in_use(); region++) {
        if (!region->start || region->arena != &process_arena)
            continue;
        raw_syscall(SYS_munmap, atomic_exchange(&region->start, 0), region->bytes);
        region->bytes = 0;
        region->is_vacant = true;
    }
    memory_drop_ballast();
}
