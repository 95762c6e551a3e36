#include "preload/heap/sheets.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"

enum {
    MAX_LASTING_SHEETS = (3 << 20) / BLOCK_MAP_SHEET_BYTES,
    REGION_BUCKETS = 1 << (BLOCK_MAP_REGION_BITS - BLOCK_MAP_BUCKET_BITS),
};
_Static_assert((int)BLOCK_MAP_SHEET_BYTES <= (int)MEMORY_MAX_ALIGNMENT, "sheets are aligned");

static PER_PROCESS _Atomic uint32_t sheet_count;

// Each block is in the sheet before it leaves its bucket, so a removal that looks in the bucket
// and then in the sheet finds it.
static bool move_bucket(struct bucket_cache *cache, _Atomic uintptr_t *region, lock_word *word,
                        uintptr_t start)
{
    uintptr_t value = 0;
    if (!lock_take_value(word, &value, &cache->locked))
        return false;
    struct block_map_bucket *bucket = (void *)value;
    unsigned kept = 0;
    for (unsigned at = 0; bucket && at < bucket->count; at++) {
        struct block block = bucket_map_read(bucket, at);
        uintptr_t address = start + ((uintptr_t)bucket->keys[at] << BLOCK_MAP_GRAIN_BITS);
        if (sheet_insert(load_relaxed(region), address, block, false))
            continue;
        *region |= REGION_SPILLED;
        bucket->keys[kept] = bucket->keys[at];
        block_map_entries(bucket)[kept++] = block_map_entries(bucket)[at];
    }
    if (kept)
        bucket->count = (uint8_t)kept;
    lock_drop_value(word, kept ? value : 0, &cache->locked);
    if (bucket && !kept)
        buckets_give_back(cache, bucket);
    return true;
}

void sheets_add(struct bucket_cache *cache, struct block_place place, uintptr_t address)
{
    uintptr_t before = load_relaxed(place.region);
    bool crowded = __libc_single_threaded && before >> REGION_COUNT_SHIFT >= SHEET_CROWDED_BLOCKS;
    if (block_map_sheet(before) || (!crowded && sheet_count >= MAX_LASTING_SHEETS))
        return;
    unsigned long mask = raw_block_signals();
    void *sheet = memory_take(BLOCK_MAP_SHEET_BYTES);
    if (sheet && atomic_compare_exchange_strong(place.region, &before,
                                                before | (uintptr_t)sheet | REGION_FILLING)) {
        sheet_count++;
        lock_word *words = place.word - (address >> BLOCK_MAP_BUCKET_BITS) % REGION_BUCKETS;
        uintptr_t start = address >> BLOCK_MAP_REGION_BITS << BLOCK_MAP_REGION_BITS;
        uintptr_t moved = 0;
        while (moved < REGION_BUCKETS && move_bucket(cache, place.region, words + moved,
                                                     start + (moved << BLOCK_MAP_BUCKET_BITS)))
            moved++;
        if (moved == REGION_BUCKETS)
            *place.region &= ~(uintptr_t)REGION_FILLING;
    } else {
        memory_give_back(sheet, BLOCK_MAP_SHEET_BYTES);
    }
    raw_restore_signals(mask);
}

void sheets_review_empty(_Atomic uintptr_t *region)
{
    uint64_t *sheet = (uint64_t *)block_map_sheet(load_relaxed(region));
    if (!sheet || sheet_count <= MAX_LASTING_SHEETS)
        return;
    // A jump out of a hook may have left the count too low.
    uint64_t used = 0;
    for (size_t slot = 0; slot < BLOCK_MAP_SHEET_SLOTS; slot++)
        used |= sheet[slot];
    if (used) {
        *region += 1UL << REGION_COUNT_SHIFT;
        return;
    }
    *region = 0;
    sheet_count--;
    memory_give_back(sheet, BLOCK_MAP_SHEET_BYTES);
}
