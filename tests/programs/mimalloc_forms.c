// Uses mimalloc's own functions. Each function here is named for what becomes of its blocks.
// flags: -lmimalloc
#include <mimalloc.h>

#include "host.h"

#define KEEP(block) CHECK((block) != NULL)

// Ten blocks of 100 bytes.
__attribute__((noipa)) static void kept(void)
{
    char text[100] = {[0 ... 98] = 'x'};
    mi_heap_t *heap = mi_heap_new();
    void *array = NULL;
    KEEP(mi_heap_malloc(heap, 100));
    KEEP(mi_heap_calloc_aligned_at(heap, 10, 10, 64, 8));
    KEEP(mi_heap_recalloc_aligned_at(heap, mi_heap_zalloc(heap, 9), 10, 10, 64, 8));
    KEEP(mi_heap_reallocf(heap, mi_malloc(9), 100));
    KEEP(mi_heap_strdup(heap, text));
    KEEP(mi_strdup(text));
    KEEP(mi_strndup(text, 500));
    KEEP(mi_expand(mi_malloc(110), 100));
    KEEP(mi_new_realloc(mi_new(9), 100));
    CHECK(mi_reallocarr(&array, 10, 10) == 0);
    mi_heap_delete(heap);
}

__attribute__((noipa)) static void destroyed(void)
{
    mi_heap_t *heap = mi_heap_new();
    mi_heap_t *before = mi_heap_set_default(heap);
    for (size_t bytes = 1; bytes < 1 << 26; bytes += 1 + bytes / 8) {
        KEEP(mi_malloc(bytes));
        KEEP(mi_heap_malloc_aligned(heap, bytes, 256));
    }
    mi_heap_set_default(before);
    mi_heap_destroy(heap);
}

int main(void)
{
    destroyed(); // First, as a new heap of mimalloc 3 would adopt the deleted one's blocks.
    kept();
    return 0;
}
