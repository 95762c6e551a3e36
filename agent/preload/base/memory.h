// The agent's private memory, which never comes from the program's allocator.
// Everything is zeroed, and NULL means that the kernel refused. No function takes a lock.
#pragma once

#include "preload/base/base.h"

enum { MEMORY_MAX_ALIGNMENT = ARCH_MAX_PAGE_BYTES > 32 << 10 ? ARCH_MAX_PAGE_BYTES : 32 << 10 };

// Gone in a forked child. The size is rounded up to a power of two, and the result is aligned to
// that, up to MEMORY_MAX_ALIGNMENT.
void *memory_take(size_t bytes);
void memory_give_back(void *memory, size_t bytes);

// Gone in a forked child, but kept at a detach, and never given back.
void *memory_take_until_fork(size_t bytes);

// Kept in a forked child, and never given back.
void *memory_take_inherited(size_t bytes);

// Makes `*slot` point to memory, unless another thread gets there first, and returns it.
void *memory_install(_Atomic(void *) *slot, size_t bytes, bool inherited);

// A mapping of its own, for the caller to unmap.
void *memory_map(size_t bytes);

// Under a limit on memory, sets some aside as ballast, so that counting goes on when the program
// has used up the rest.
void memory_prepare_for_limits(void);

// For when the kernel refuses memory. False if there was none.
bool memory_drop_ballast(void);

// Lists the regions in the ledger, so that the recorder can tell them from the program's memory.
void memory_publish(void);

// Decides whether the next fork wipes the memory from memory_take.
void memory_set_wiped_on_fork(bool wiped);

// Unmaps all the memory from memory_take but the pages of one block.
void memory_drop_after_fork(const void *spared, size_t spared_bytes);

// Unmaps all the memory from memory_take, which no thread may be using.
void memory_drop_at_detach(void);
