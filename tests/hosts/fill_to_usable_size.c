// Writes every byte that malloc_usable_size grants, in many neighbouring blocks, and checks that
// the bytes survive both the neighbours' frees and a realloc.
#include <malloc.h>
#include <string.h>

#include "host.h"

enum { BLOCKS = 600 };
static unsigned char *volatile blocks[BLOCKS];
static size_t usable[BLOCKS];

int main(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        size_t size = i % 100 == 99 ? 200000 + i : 1 + i;
        blocks[i] = malloc(size);
        CHECK(blocks[i] != NULL);
        usable[i] = malloc_usable_size(blocks[i]);
        CHECK(usable[i] >= size);
        memset(blocks[i], i % 251, usable[i]);
    }
    for (int i = 0; i < BLOCKS; i++) {
        CHECK(malloc_usable_size(blocks[i]) == usable[i]);
        if (i % 2 == 1) {
            blocks[i] = realloc(blocks[i], usable[i] + 100);
            CHECK(blocks[i] != NULL);
        }
        for (size_t at = 0; at < usable[i]; at++)
            CHECK(blocks[i][at] == i % 251);
        free(blocks[i]);
        blocks[i] = NULL;
    }
    CHECK(malloc_usable_size(NULL) == 0);
    planted_leak();
    puts("ok");
    return 0;
}
