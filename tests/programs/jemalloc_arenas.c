// Fills three arenas, then resets one by name and destroys another by number.
// flags: -ljemalloc
#include <jemalloc/jemalloc.h>

#include "host.h"

__attribute__((noipa)) static unsigned fill_arena(void)
{
    unsigned arena = 0;
    CHECK(mallctl("arenas.create", &arena, &(size_t){sizeof arena}, NULL, 0) == 0);
    int flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
    for (size_t i = 1; i <= 100; i++)
        CHECK(rallocx(mallocx(1, flags), i * i * i, flags) && mallocx(40, flags));
    return arena;
}

int main(int count, char **arguments)
{
    (void)arguments;
    char name[32];
    size_t numbers[3];
    fill_arena();
    if (count > 1)
        CHECK(mallctl("thread.arena", NULL, NULL, &(unsigned){0}, sizeof(unsigned)) == 0);
    snprintf(name, sizeof name, "arena.%u.reset", fill_arena());
    CHECK(mallctlnametomib("arena.0.destroy", numbers, &(size_t){3}) == 0);
    numbers[1] = fill_arena();
    CHECK(mallctl(name, NULL, NULL, NULL, 0) == 0);
    CHECK(mallctlbymib(numbers, 3, NULL, NULL, NULL, 0) == 0);
    return 0;
}
