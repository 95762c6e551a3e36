// A set of pages, as a bitmap for each GiB that has any. No function takes a lock.
#pragma once

#include "preload/base/base.h"

enum { PAGE_SET_MAX_CHUNKS = 1024 };

struct page_set {
    struct {
        _Atomic uintptr_t last_address; // Zero while the chunk is not in use.
        _Atomic(void *) bits;
    } chunks[PAGE_SET_MAX_CHUNKS];
};

// False if there is no room.
bool page_set_add(struct page_set *set, const void *address);

// Removes each page for which `take` returns true.
void page_set_take(struct page_set *set, bool (*take)(void *page, void *context), void *context);
