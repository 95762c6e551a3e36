// The few shapes that allocator functions have. DECLARE is HOOK, or a macro that supplies the
// library to LIBRARY_HOOK. The block that is resized or released is the parameter `block`.
//
// No gate is held during the real call, which may throw or run a new-handler. If it calls another
// hooked function, the block is simply recorded again, at the outer caller.
#pragma once

#include "preload/heap/heap.h"
#include "preload/loader/hook.h"

#define ALLOCATING(DECLARE, function, parameters, arguments, bytes)                             \
    DECLARE(void *, function, UNWRAP parameters)                                                \
    {                                                                                           \
        void *result = REAL(function) arguments;                                                \
        heap_acquired_from(FRAME, result, bytes, load_relaxed(&slot_##function.leads_to_libc)); \
        return result;                                                                          \
    }

#define ALLOCATING_INTO(DECLARE, function)                                \
    DECLARE(int, function, void **result, size_t alignment, size_t bytes) \
    {                                                                     \
        int error = REAL(function)(result, alignment, bytes);             \
        if (error == 0)                                                   \
            heap_acquired(FRAME, *result, bytes);                         \
        return error;                                                     \
    }

// A size of zero may free the block and yield NULL.
#define RESIZING(DECLARE, function, parameters, arguments, bytes)                     \
    DECLARE(void *, function, UNWRAP parameters)                                      \
    {                                                                                 \
        struct block before = heap_begin_resize(block);                               \
        void *result = REAL(function) arguments;                                      \
        heap_end_resize(FRAME, block, before, result, bytes, !result && (bytes) > 0); \
        return result;                                                                \
    }

#define RELEASING(DECLARE, function, parameters, arguments) \
    DECLARE(void, function, UNWRAP parameters)              \
    {                                                       \
        heap_released(block);                               \
        REAL(function) arguments;                           \
    }

#define C_ALLOCATOR(DECLARE)                                                                   \
    ALLOCATING(DECLARE, malloc, (size_t bytes), (bytes), bytes)                                \
    ALLOCATING(DECLARE, calloc, (size_t count, size_t size), (count, size),                    \
               saturating_product(count, size))                                                \
    ALLOCATING(DECLARE, memalign, (size_t alignment, size_t bytes), (alignment, bytes), bytes) \
    ALLOCATING(DECLARE, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes),   \
               bytes)                                                                          \
    ALLOCATING(DECLARE, valloc, (size_t bytes), (bytes), bytes)                                \
    ALLOCATING(DECLARE, pvalloc, (size_t bytes), (bytes), align_up(bytes, arch_page_bytes()))  \
    ALLOCATING_INTO(DECLARE, posix_memalign)                                                   \
    RESIZING(DECLARE, realloc, (void *block, size_t bytes), (block, bytes), bytes)             \
    RELEASING(DECLARE, free, (void *block), (block))

// A product that is too large for any allocator if it overflows.
static inline size_t saturating_product(size_t count, size_t size)
{
    size_t product = 0;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}
