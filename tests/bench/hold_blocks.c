// hold_blocks COUNT BYTES: prints its resident bytes while it holds the blocks, and after it has
// freed them.
#include <malloc.h>

#include "resident.h"

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long count = atol(argv[1]);
    size_t bytes = atol(argv[2]);

    void **newest = NULL;
    for (long i = 0; i < count; i++) {
        void **block = malloc(bytes);
        CHECK(block != NULL);
        *block = newest;
        newest = block;
    }
    long peak = resident_bytes();

    while (newest != NULL) {
        void **older = *newest;
        free(newest);
        newest = older;
    }
    malloc_trim(0);
    printf("%ld %ld\n", peak, resident_bytes());
    return 0;
}
