// The C allocator, whichever library provides it. The C++ runtime's `new` and libc's
// reallocarray come through these too.
#include "preload/heap/shapes.h"

ALLOCATING(HOOK, malloc, (size_t bytes), (bytes), bytes)
ALLOCATING(HOOK, calloc, (size_t count, size_t size), (count, size),
           saturating_product(count, size))
ALLOCATING(HOOK, memalign, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
ALLOCATING(HOOK, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
ALLOCATING(HOOK, valloc, (size_t bytes), (bytes), bytes)
ALLOCATING(HOOK, pvalloc, (size_t bytes), (bytes), align_up(bytes, PAGE_BYTES))
ALLOCATING_INTO(HOOK, posix_memalign)
RESIZING(HOOK, realloc, (void *block, size_t bytes), (block, bytes), bytes)
RELEASING(HOOK, free, (void *block), (block))
