// The C allocator, whichever library provides it. The C++ runtime's `new` and libc's
// reallocarray come through these too.
#include "preload/heap/shapes.h"

C_ALLOCATOR(HOOK)

// A program that defines some of the functions above itself reaches libc's by these names. So may
// an allocator that those hooks call, and then its blocks have been counted already.
#define UNLESS_WRAPPED(public, function, parameters, arguments, bytes) \
    HOOK(void *, function, UNWRAP parameters)                          \
    {                                                                  \
        void *result = REAL(function) arguments;                       \
        if (REAL(function) == REAL(public))                            \
            heap_acquired(FRAME, result, bytes);                       \
        return result;                                                 \
    }

UNLESS_WRAPPED(malloc, __libc_malloc, (size_t bytes), (bytes), bytes)
UNLESS_WRAPPED(calloc, __libc_calloc, (size_t count, size_t size), (count, size),
               saturating_product(count, size))
UNLESS_WRAPPED(memalign, __libc_memalign, (size_t alignment, size_t bytes), (alignment, bytes),
               bytes)
RELEASING(HOOK, __libc_free, (void *block), (block))

HOOK(void *, __libc_realloc, void *block, size_t bytes)
{
    if (REAL(__libc_realloc) == REAL(realloc))
        return hook_realloc(block, bytes);
    return REAL(__libc_realloc)(block, bytes);
}

// AddressSanitizer would end a program in which its allocator is not the first.
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
