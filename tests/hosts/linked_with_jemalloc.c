// flags: -ljemalloc
// Links jemalloc, checks that malloc really is jemalloc's, and mixes the standard calls with
// mallocx, sallocx and sdallocx on the same blocks.
#include <jemalloc/jemalloc.h>
#include <stdint.h>

#include "host.h"

static uint64_t bytes_allocated(void)
{
    uint64_t bytes;
    size_t size = sizeof bytes;
    CHECK(mallctl("thread.allocated", &bytes, &size, NULL, 0) == 0);
    return bytes;
}

int main(void)
{
    uint64_t before = bytes_allocated();
    void *volatile block = malloc(100000);
    CHECK(block != NULL && bytes_allocated() - before >= 100000);
    free(block);

    for (size_t size = 1; size < 100000; size = size * 3 / 2 + 1) {
        block = malloc(size);
        CHECK(block != NULL && sallocx(block, 0) == nallocx(size, 0));
        sdallocx(block, size, 0);

        block = mallocx(size, MALLOCX_ZERO);
        CHECK(block != NULL && malloc_usable_size(block) >= size);
        free(block);
    }
    planted_leak();
    puts("ok");
    return 0;
}
