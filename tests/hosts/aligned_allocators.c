// Checks the alignment, resizing and error results of aligned_alloc, posix_memalign, memalign,
// valloc and pvalloc. The leaked blocks come from memalign.
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

#define PLANTED_BLOCK(bytes) memalign(64, bytes)
#include "host.h"

__attribute__((noinline)) static void use_and_free(char *volatile block, size_t alignment,
                                                   size_t size)
{
    CHECK(block != NULL && (uintptr_t)block % alignment == 0);
    CHECK(malloc_usable_size(block) >= size);
    memset(block, 'a', size);
    block = realloc(block, 2 * size);
    CHECK(block != NULL && block[0] == 'a' && block[size - 1] == 'a');
    free(block);
}

int main(void)
{
    void *block;
    for (size_t alignment = sizeof(void *); alignment <= 1 << 20; alignment *= 2) {
        use_and_free(aligned_alloc(alignment, alignment), alignment, alignment);
        use_and_free(memalign(alignment, 100), alignment, 100);
        CHECK(posix_memalign(&block, alignment, 300) == 0);
        use_and_free(block, alignment, 300);
    }
    size_t page = sysconf(_SC_PAGESIZE);
    use_and_free(valloc(100), page, 100);
    use_and_free(pvalloc(100), page, page);

    volatile size_t not_a_power_of_two = 24;
    block = &block;
    CHECK(posix_memalign(&block, not_a_power_of_two, 100) == EINVAL && block == &block);

    planted_leak();
    puts("ok");
    return 0;
}
