// What jemalloc, tcmalloc and mimalloc offer beside the C allocator, including their own `new`
// and `delete`, which do not call malloc and free.
#include "preload/heap/shapes.h"

static struct library jemalloc = {"jemalloc", "mallocx"};
static struct library tcmalloc = {"tcmalloc", "tc_malloc"};
static struct library mimalloc = {"mimalloc", "mi_malloc"};
// Any library that replaces both.
static struct library operators = {"an allocator", "_Znwm", .second_signature = "malloc"};

#define JEMALLOC(...) LIBRARY_HOOK(jemalloc, __VA_ARGS__)
#define TCMALLOC(...) LIBRARY_HOOK(tcmalloc, __VA_ARGS__)
#define MIMALLOC(...) LIBRARY_HOOK(mimalloc, __VA_ARGS__)
#define OPERATORS(...) LIBRARY_HOOK(operators, __VA_ARGS__)

// Sizes, alignments, flags and references are all passed in integer registers, and a function
// ignores those that it does not take. So one signature serves where only their meaning differs.
#define WORDS (size_t first, size_t second, size_t third), (first, second, third)
#define BLOCK_AND_WORDS \
    (void *block, size_t first, size_t second, size_t third), (block, first, second, third)
#define APPLY(shape, ...) shape(__VA_ARGS__)

#define SIZE_FIRST(DECLARE, function) APPLY(ALLOCATING, DECLARE, function, WORDS, first)
#define SIZE_SECOND(DECLARE, function) APPLY(ALLOCATING, DECLARE, function, WORDS, second)
#define COUNT_AND_SIZE(DECLARE, function) \
    APPLY(ALLOCATING, DECLARE, function, WORDS, saturating_product(first, second))
#define NEW_SIZE(DECLARE, function) APPLY(RESIZING, DECLARE, function, BLOCK_AND_WORDS, first)
#define NEW_COUNT_AND_SIZE(DECLARE, function) \
    APPLY(RESIZING, DECLARE, function, BLOCK_AND_WORDS, saturating_product(first, second))
#define FREE(DECLARE, function) APPLY(RELEASING, DECLARE, function, BLOCK_AND_WORDS)

SIZE_FIRST(OPERATORS, _Znwm)
SIZE_FIRST(OPERATORS, _Znam)
SIZE_FIRST(OPERATORS, _ZnwmRKSt9nothrow_t)
SIZE_FIRST(OPERATORS, _ZnamRKSt9nothrow_t)
SIZE_FIRST(OPERATORS, _ZnwmSt11align_val_t)
SIZE_FIRST(OPERATORS, _ZnamSt11align_val_t)
SIZE_FIRST(OPERATORS, _ZnwmSt11align_val_tRKSt9nothrow_t)
SIZE_FIRST(OPERATORS, _ZnamSt11align_val_tRKSt9nothrow_t)
FREE(OPERATORS, _ZdlPv)
FREE(OPERATORS, _ZdaPv)
FREE(OPERATORS, _ZdlPvm)
FREE(OPERATORS, _ZdaPvm)
FREE(OPERATORS, _ZdlPvRKSt9nothrow_t)
FREE(OPERATORS, _ZdaPvRKSt9nothrow_t)
FREE(OPERATORS, _ZdlPvSt11align_val_t)
FREE(OPERATORS, _ZdaPvSt11align_val_t)
FREE(OPERATORS, _ZdlPvmSt11align_val_t)
FREE(OPERATORS, _ZdaPvmSt11align_val_t)
FREE(OPERATORS, _ZdlPvSt11align_val_tRKSt9nothrow_t)
FREE(OPERATORS, _ZdaPvSt11align_val_tRKSt9nothrow_t)
FREE(OPERATORS, cfree)
FREE(OPERATORS, free_sized)
FREE(OPERATORS, free_aligned_sized)
NEW_COUNT_AND_SIZE(OPERATORS, reallocarray)

SIZE_FIRST(JEMALLOC, mallocx)
NEW_SIZE(JEMALLOC, rallocx)
FREE(JEMALLOC, dallocx)
FREE(JEMALLOC, sdallocx)

// Resizes in place, as far as it can, and returns the size reached.
JEMALLOC(size_t, xallocx, void *block, size_t bytes, size_t extra, int flags)
{
    struct block before = heap_begin_resize(block);
    size_t reached = REAL(xallocx)(block, bytes, extra, flags);
    heap_end_resize(FRAME, block, before, block, bytes + extra < reached ? bytes + extra : reached,
                    reached < bytes);
    return reached;
}

SIZE_FIRST(TCMALLOC, tc_malloc)
SIZE_FIRST(TCMALLOC, tc_malloc_skip_new_handler)
SIZE_FIRST(TCMALLOC, tc_valloc)
SIZE_FIRST(TCMALLOC, tc_new)
SIZE_FIRST(TCMALLOC, tc_newarray)
SIZE_SECOND(TCMALLOC, tc_memalign)
COUNT_AND_SIZE(TCMALLOC, tc_calloc)
ALLOCATING_INTO(TCMALLOC, tc_posix_memalign)
NEW_SIZE(TCMALLOC, tc_realloc)
FREE(TCMALLOC, tc_free)
FREE(TCMALLOC, tc_free_sized)
FREE(TCMALLOC, tc_cfree)
FREE(TCMALLOC, tc_delete)
FREE(TCMALLOC, tc_delete_sized)
FREE(TCMALLOC, tc_deletearray)
FREE(TCMALLOC, tc_deletearray_sized)

SIZE_FIRST(MIMALLOC, mi_malloc)
SIZE_FIRST(MIMALLOC, mi_malloc_small)
SIZE_FIRST(MIMALLOC, mi_malloc_aligned)
SIZE_FIRST(MIMALLOC, mi_zalloc)
SIZE_FIRST(MIMALLOC, mi_zalloc_small)
SIZE_FIRST(MIMALLOC, mi_zalloc_aligned)
SIZE_FIRST(MIMALLOC, mi_new)
SIZE_FIRST(MIMALLOC, mi_new_nothrow)
SIZE_FIRST(MIMALLOC, mi_new_aligned)
SIZE_SECOND(MIMALLOC, mi_memalign)
SIZE_SECOND(MIMALLOC, mi_aligned_alloc)
COUNT_AND_SIZE(MIMALLOC, mi_calloc)
COUNT_AND_SIZE(MIMALLOC, mi_calloc_aligned)
COUNT_AND_SIZE(MIMALLOC, mi_mallocn)
COUNT_AND_SIZE(MIMALLOC, mi_new_n)
ALLOCATING_INTO(MIMALLOC, mi_posix_memalign)
NEW_SIZE(MIMALLOC, mi_realloc)
NEW_SIZE(MIMALLOC, mi_realloc_aligned)
NEW_SIZE(MIMALLOC, mi_rezalloc)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_reallocn)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_recalloc)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_reallocarray)
FREE(MIMALLOC, mi_free)
FREE(MIMALLOC, mi_cfree)
FREE(MIMALLOC, mi_free_size)
FREE(MIMALLOC, mi_free_aligned)
FREE(MIMALLOC, mi_free_size_aligned)
