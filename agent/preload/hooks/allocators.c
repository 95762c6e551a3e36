// What tcmalloc and mimalloc offer beside the C allocator, and any allocator's own `new` and
// `delete`, which do not call malloc and free.
#include "preload/heap/shapes.h"

#include <string.h>

static struct library tcmalloc = {"tcmalloc", "tc_malloc"};
static struct library mimalloc = {"mimalloc", "mi_malloc"};
// Any library that replaces both.
static struct library operators = {"an allocator", "_Znwm", .second_signature = "malloc"};

#define TCMALLOC(...) LIBRARY_HOOK(tcmalloc, __VA_ARGS__)
#define MIMALLOC(...) LIBRARY_HOOK(mimalloc, __VA_ARGS__)
#define OPERATORS(...) LIBRARY_HOOK(operators, __VA_ARGS__)

// Sizes, alignments, flags and references are all passed in integer registers, and a function
// ignores those that it does not take. So one signature serves where only their meaning differs.
#define WORDS \
    (size_t first, size_t second, size_t third, size_t fourth), (first, second, third, fourth)
#define BLOCK_AND_WORDS                                                      \
    (void *block, size_t first, size_t second, size_t third, size_t fourth), \
        (block, first, second, third, fourth)
#define HEAP_AND_WORDS                                                      \
    (void *heap, size_t first, size_t second, size_t third, size_t fourth), \
        (heap, first, second, third, fourth)
#define HEAP_BLOCK_AND_WORDS                                                             \
    (void *heap, void *block, size_t first, size_t second, size_t third, size_t fourth), \
        (heap, block, first, second, third, fourth)
#define APPLY(shape, ...) shape(__VA_ARGS__)

#define SIZE_FIRST(DECLARE, function) APPLY(ALLOCATING, DECLARE, function, WORDS, first)
#define SIZE_SECOND(DECLARE, function) APPLY(ALLOCATING, DECLARE, function, WORDS, second)
#define COUNT_AND_SIZE(DECLARE, function) \
    APPLY(ALLOCATING, DECLARE, function, WORDS, saturating_product(first, second))
#define NEW_SIZE(DECLARE, function) APPLY(RESIZING, DECLARE, function, BLOCK_AND_WORDS, first)
#define NEW_COUNT_AND_SIZE(DECLARE, function) \
    APPLY(RESIZING, DECLARE, function, BLOCK_AND_WORDS, saturating_product(first, second))
#define FREE(DECLARE, function) APPLY(RELEASING, DECLARE, function, BLOCK_AND_WORDS)
#define WHOLE_PAGES(DECLARE, function) \
    APPLY(ALLOCATING, DECLARE, function, WORDS, align_up(first, arch_page_bytes()))
#define STRING(DECLARE, function) APPLY(ALLOCATING, DECLARE, function, WORDS, string_bytes(result))
// Allocates only if it is given no buffer.
#define PATH(DECLARE, function, parameters, arguments)          \
    DECLARE(char *, function, UNWRAP parameters)                \
    {                                                           \
        char *result = REAL(function) arguments;                \
        if (!buffer)                                            \
            heap_acquired(FRAME, result, string_bytes(result)); \
        return result;                                          \
    }
// Frees the block even if it fails.
#define NEW_SIZE_OR_FREE(DECLARE, function, parameters, arguments) \
    DECLARE(void *, function, UNWRAP parameters)                   \
    {                                                              \
        heap_released(block);                                      \
        void *result = REAL(function) arguments;                   \
        heap_acquired(FRAME, result, first);                       \
        return result;                                             \
    }
#define NEW_ARRAY_IN_PLACE(DECLARE, function)                                  \
    DECLARE(int, function, void **array, size_t count, size_t size)            \
    {                                                                          \
        void *block = array ? *array : NULL;                                   \
        struct block before = heap_begin_resize(block);                        \
        int error = REAL(function)(array, count, size);                        \
        heap_end_resize(FRAME, block, before, error || !array ? NULL : *array, \
                        saturating_product(count, size), error);               \
        return error;                                                          \
    }

static size_t string_bytes(const char *string)
{
    return string ? strlen(string) + 1 : 0;
}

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
NEW_ARRAY_IN_PLACE(OPERATORS, reallocarr)
APPLY(NEW_SIZE_OR_FREE, OPERATORS, reallocf, BLOCK_AND_WORDS)
FREE(OPERATORS, vfree)
FREE(OPERATORS, __libc_cfree)
SIZE_FIRST(OPERATORS, __libc_valloc)
WHOLE_PAGES(OPERATORS, __libc_pvalloc)
ALLOCATING_INTO(OPERATORS, __posix_memalign)
STRING(OPERATORS, strdup)
STRING(OPERATORS, strndup)
PATH(OPERATORS, realpath, (const char *path, char *buffer), (path, buffer))

SIZE_FIRST(TCMALLOC, tc_malloc)
SIZE_FIRST(TCMALLOC, tc_malloc_skip_new_handler)
SIZE_FIRST(TCMALLOC, tc_valloc)
SIZE_FIRST(TCMALLOC, tc_new)
SIZE_FIRST(TCMALLOC, tc_newarray)
SIZE_FIRST(TCMALLOC, tc_new_nothrow)
SIZE_FIRST(TCMALLOC, tc_new_aligned)
SIZE_FIRST(TCMALLOC, tc_new_aligned_nothrow)
SIZE_FIRST(TCMALLOC, tc_newarray_nothrow)
SIZE_FIRST(TCMALLOC, tc_newarray_aligned)
SIZE_FIRST(TCMALLOC, tc_newarray_aligned_nothrow)
WHOLE_PAGES(TCMALLOC, tc_pvalloc)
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
FREE(TCMALLOC, tc_delete_nothrow)
FREE(TCMALLOC, tc_delete_aligned)
FREE(TCMALLOC, tc_delete_aligned_nothrow)
FREE(TCMALLOC, tc_delete_sized_aligned)
FREE(TCMALLOC, tc_deletearray_nothrow)
FREE(TCMALLOC, tc_deletearray_aligned)
FREE(TCMALLOC, tc_deletearray_aligned_nothrow)
FREE(TCMALLOC, tc_deletearray_sized_aligned)

SIZE_FIRST(MIMALLOC, mi_malloc)
SIZE_FIRST(MIMALLOC, mi_malloc_small)
SIZE_FIRST(MIMALLOC, mi_malloc_aligned)
SIZE_FIRST(MIMALLOC, mi_zalloc)
SIZE_FIRST(MIMALLOC, mi_zalloc_small)
SIZE_FIRST(MIMALLOC, mi_zalloc_aligned)
SIZE_FIRST(MIMALLOC, mi_new)
SIZE_FIRST(MIMALLOC, mi_new_nothrow)
SIZE_FIRST(MIMALLOC, mi_new_aligned)
SIZE_FIRST(MIMALLOC, mi_new_aligned_nothrow)
SIZE_FIRST(MIMALLOC, mi_malloc_aligned_at)
SIZE_FIRST(MIMALLOC, mi_zalloc_aligned_at)
SIZE_FIRST(MIMALLOC, mi_valloc)
WHOLE_PAGES(MIMALLOC, mi_pvalloc)
SIZE_SECOND(MIMALLOC, mi_memalign)
SIZE_SECOND(MIMALLOC, mi_aligned_alloc)
COUNT_AND_SIZE(MIMALLOC, mi_calloc)
COUNT_AND_SIZE(MIMALLOC, mi_calloc_aligned)
COUNT_AND_SIZE(MIMALLOC, mi_mallocn)
COUNT_AND_SIZE(MIMALLOC, mi_new_n)
STRING(MIMALLOC, mi_strdup)
STRING(MIMALLOC, mi_strndup)
STRING(MIMALLOC, mi_mbsdup)
PATH(MIMALLOC, mi_realpath, (const char *path, char *buffer), (path, buffer))
COUNT_AND_SIZE(MIMALLOC, mi_calloc_aligned_at)
ALLOCATING_INTO(MIMALLOC, mi_posix_memalign)
NEW_SIZE(MIMALLOC, mi_realloc)
NEW_SIZE(MIMALLOC, mi_realloc_aligned)
NEW_SIZE(MIMALLOC, mi_rezalloc)
NEW_SIZE(MIMALLOC, mi_realloc_aligned_at)
NEW_SIZE(MIMALLOC, mi_rezalloc_aligned)
NEW_SIZE(MIMALLOC, mi_rezalloc_aligned_at)
NEW_SIZE(MIMALLOC, mi_new_realloc)
NEW_SIZE(MIMALLOC, mi_expand)
NEW_SIZE(MIMALLOC, mi__expand)
APPLY(NEW_SIZE_OR_FREE, MIMALLOC, mi_reallocf, BLOCK_AND_WORDS)
NEW_ARRAY_IN_PLACE(MIMALLOC, mi_reallocarr)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_new_reallocn)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_recalloc_aligned)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_recalloc_aligned_at)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_aligned_recalloc)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_aligned_offset_recalloc)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_reallocn)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_recalloc)
NEW_COUNT_AND_SIZE(MIMALLOC, mi_reallocarray)
FREE(MIMALLOC, mi_free)
FREE(MIMALLOC, mi_cfree)
FREE(MIMALLOC, mi_free_size)
FREE(MIMALLOC, mi_free_aligned)
FREE(MIMALLOC, mi_free_size_aligned)

// mimalloc's heaps, which come first among the arguments. Its other functions call these, and then
// the outer hook counts.
#define UNLESS_INTERNAL(function, parameters, arguments, old, bytes)                \
    MIMALLOC(void *, function, UNWRAP parameters)                                   \
    {                                                                               \
        if (hook_called_internally(&mimalloc, FRAME))                               \
            return REAL(function) arguments;                                        \
        struct block before = heap_begin_resize(old);                               \
        void *result = REAL(function) arguments;                                    \
        heap_end_resize(FRAME, old, before, result, bytes, !result && (bytes) > 0); \
        return result;                                                              \
    }
#define IN_HEAP(function, bytes) APPLY(UNLESS_INTERNAL, function, HEAP_AND_WORDS, NULL, bytes)
#define RESIZED_IN_HEAP(function, bytes) \
    APPLY(UNLESS_INTERNAL, function, HEAP_BLOCK_AND_WORDS, block, bytes)

IN_HEAP(mi_heap_malloc, first)
IN_HEAP(mi_heap_malloc_small, first)
IN_HEAP(mi_heap_malloc_aligned, first)
IN_HEAP(mi_heap_malloc_aligned_at, first)
IN_HEAP(mi_heap_zalloc, first)
IN_HEAP(mi_heap_zalloc_aligned, first)
IN_HEAP(mi_heap_zalloc_aligned_at, first)
IN_HEAP(mi_heap_alloc_new, first)
IN_HEAP(mi_heap_calloc, saturating_product(first, second))
IN_HEAP(mi_heap_calloc_aligned, saturating_product(first, second))
IN_HEAP(mi_heap_calloc_aligned_at, saturating_product(first, second))
IN_HEAP(mi_heap_mallocn, saturating_product(first, second))
IN_HEAP(mi_heap_alloc_new_n, saturating_product(first, second))
IN_HEAP(mi_heap_strdup, string_bytes(result))
IN_HEAP(mi_heap_strndup, string_bytes(result))
RESIZED_IN_HEAP(mi_heap_realloc, first)
RESIZED_IN_HEAP(mi_heap_realloc_aligned, first)
RESIZED_IN_HEAP(mi_heap_realloc_aligned_at, first)
RESIZED_IN_HEAP(mi_heap_rezalloc, first)
RESIZED_IN_HEAP(mi_heap_rezalloc_aligned, first)
RESIZED_IN_HEAP(mi_heap_rezalloc_aligned_at, first)
RESIZED_IN_HEAP(mi_heap_reallocn, saturating_product(first, second))
RESIZED_IN_HEAP(mi_heap_recalloc, saturating_product(first, second))
RESIZED_IN_HEAP(mi_heap_recalloc_aligned, saturating_product(first, second))
RESIZED_IN_HEAP(mi_heap_recalloc_aligned_at, saturating_product(first, second))
APPLY(NEW_SIZE_OR_FREE, MIMALLOC, mi_heap_reallocf, HEAP_BLOCK_AND_WORDS)
PATH(MIMALLOC, mi_heap_realpath, (void *heap, const char *path, char *buffer), (heap, path, buffer))

// The start of mi_heap_area_t.
struct area {
    void *blocks;
    size_t reserved_bytes;
};

static bool release_area(const void *heap, const struct area *area)
{
    (void)heap;
    heap_released_range(area->blocks, area->reserved_bytes);
    return true;
}

// Frees all of the heap's blocks, unless it is the thread's backing heap.
MIMALLOC(void, mi_heap_destroy, void *heap)
{
    bool (*visit)(void *, bool, void *, void *) =
        hook_find_function(&mimalloc, "mi_heap_visit_blocks");
    void *(*backing)(void) = hook_find_function(&mimalloc, "mi_heap_get_backing");
    if (heap && visit && (!backing || heap != backing()))
        visit(heap, false, release_area, NULL);
    REAL(mi_heap_destroy)(heap);
}
