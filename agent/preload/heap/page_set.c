#include "preload/heap/page_set.h"

#include "preload/base/memory.h"

enum { CHUNK_BYTES = 1 << 30, CHUNK_WORDS = CHUNK_BYTES / ARCH_MIN_PAGE_BYTES / 64 };

bool page_set_add(struct page_set *set, const void *address)
{
    uintptr_t last = (uintptr_t)address | (CHUNK_BYTES - 1);
    size_t page = (uintptr_t)address % CHUNK_BYTES / ARCH_MIN_PAGE_BYTES;
    for (size_t i = 0; i < PAGE_SET_MAX_CHUNKS; i++) {
        uintptr_t present = set->chunks[i].last_address;
        if (!present &&
            atomic_compare_exchange_strong(&set->chunks[i].last_address, &present, last))
            present = last;
        if (present != last)
            continue;
        _Atomic uint64_t *bits =
            memory_install(&set->chunks[i].bits, CHUNK_WORDS * sizeof *bits, false);
        if (bits && !(load_relaxed(&bits[page / 64]) >> page % 64 & 1))
            bits[page / 64] |= 1UL << page % 64;
        return bits != NULL;
    }
    return false;
}

void page_set_take(struct page_set *set, bool (*take)(void *page, void *context), void *context)
{
    for (size_t i = 0; i < PAGE_SET_MAX_CHUNKS && set->chunks[i].last_address; i++) {
        _Atomic uint64_t *bits = set->chunks[i].bits;
        uintptr_t start = set->chunks[i].last_address + 1 - CHUNK_BYTES;
        for (size_t word = 0; bits && word < CHUNK_WORDS; word++) {
            for (uint64_t left = load_relaxed(&bits[word]); left; left &= left - 1) {
                size_t bit = (size_t)__builtin_ctzl(left);
                if (take((void *)(start + (word * 64 + bit) * ARCH_MIN_PAGE_BYTES), context))
                    bits[word] &= ~(1UL << bit);
            }
        }
    }
}
