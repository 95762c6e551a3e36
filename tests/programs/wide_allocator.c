// wide_allocator BITS: leaks from an allocator, its PLUGIN half, whose blocks come in twins. They
// lie at the same place of two arenas, of which the second is asked for with the hexadecimal BITS
// set. Any of BITS in the top byte are a tag on the second twin's pointers. Prints the bits that
// differ.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "host.h"

#ifdef PLUGIN
enum { ARENA_BYTES = 64 << 20, HEADER_BYTES = 16, TAG_SHIFT = 56 };
static const uintptr_t first_arena = 1UL << 37;
static uintptr_t arenas[2];
static size_t used;
static int twin;

static uintptr_t map_arena(uintptr_t place)
{
    return (uintptr_t)mmap((void *)place, ARENA_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Returns the bits in which twins differ.
uintptr_t start_twins(uintptr_t bits)
{
    uintptr_t tag = bits >> TAG_SHIFT << TAG_SHIFT;
    arenas[1] = map_arena(first_arena | (bits ^ tag)) | tag;
    return arenas[1] ^ first_arena;
}

void end_twins(void)
{
    arenas[1] = 0;
    used += twin ? 1 << 20 : 0;
    twin = 0;
}

void *malloc(size_t bytes)
{
    arenas[0] = arenas[0] ? arenas[0] : map_arena(first_arena);
    char *block = (char *)arenas[twin] + used + HEADER_BYTES;
    twin = arenas[1] && !twin;
    used += twin ? 0 : HEADER_BYTES + (bytes + 15) / 16 * 16;
    memcpy(block - HEADER_BYTES, &bytes, sizeof bytes);
    return block;
}

void *calloc(size_t count, size_t bytes)
{
    void *(*volatile allocate)(size_t) = malloc; // Or the compiler makes this call itself.
    return allocate(count * bytes);
}

void *realloc(void *block, size_t bytes)
{
    size_t before = block ? ((size_t *)block)[-2] : 0;
    return memcpy(malloc(bytes), block ? block : "", before < bytes ? before : bytes);
}

void free(void *block __attribute__((unused)))
{
}
#else
uintptr_t start_twins(uintptr_t bits) __attribute__((weak));
void end_twins(void) __attribute__((weak));

static void *volatile kept[4];

__attribute__((noinline)) static void planted_keep(void)
{
    for (volatile int i = 0; i < 4; i = i + 1)
        kept[i] = malloc(100);
}

int main(int count, char **arguments)
{
    CHECK(count == 2 && start_twins);
    uintptr_t bits = start_twins(strtoul(arguments[1], NULL, 16));
    churn(1000);
    planted_keep();
    planted_leak();
    end_twins();
    wipe_stack();
    printf("%lx\n", bits);
    return 0;
}
#endif
