// Brings its allocator with it, as a program that links jemalloc statically does.
#include "host.h"

#include <string.h>

static _Alignas(16) char arena[1 << 22];
static size_t used;

void *malloc(size_t bytes)
{
    CHECK(bytes < sizeof arena - used);
    void *block = arena + used;
    used += (bytes + 16) & ~15UL;
    return block;
}

void *calloc(size_t count, size_t bytes)
{
    void *(*volatile allocate)(size_t) = malloc;
    return allocate(count * bytes);
}

void *realloc(void *block, size_t bytes)
{
    return block ? memmove(malloc(bytes), block, bytes) : malloc(bytes);
}

void free(void *block __attribute__((unused)))
{
}

int main(void)
{
    planted_leak();
}
