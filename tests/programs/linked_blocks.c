// Holds COUNT blocks of 100 bytes, linked in the SHAPE given, until its input ends. `list` is in
// order of address. In `shuffled`, `tree` and `dense` (eight pointers each) neighbours lie
// anywhere.
#include "host.h"

#include <string.h>

void *volatile first_block;

int main(int count, char **arguments)
{
    CHECK(count == 3);
    size_t total = strtoul(arguments[1], NULL, 10);
    const char *shape = arguments[2];
    void ***blocks = malloc(total * sizeof *blocks);
    for (size_t i = 0; i < total; i++) {
        size_t other = strcmp(shape, "list") == 0 ? i : (size_t)random() % (i + 1);
        blocks[i] = blocks[other];
        blocks[other] = calloc(1, 100);
    }
    size_t children = strcmp(shape, "tree") == 0 ? 2 : 1;
    for (size_t i = 1; i < total; i++) {
        blocks[(i - 1) / children][(i - 1) % children] = blocks[i];
        for (size_t extra = 1; extra < 8 && strcmp(shape, "dense") == 0; extra++)
            blocks[i][extra] = blocks[(size_t)random() % total];
    }
    first_block = blocks[0];
    free(blocks);
    printf("ready %d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
