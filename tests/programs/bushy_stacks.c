// bushy_stacks SITES: holds a block from each of up to a million stacks, no two of which pass
// through the same functions. Prints "ready", then keeps a megabyte for each byte of input.
#include "host.h"

enum { LEVELS = 6 };

static void *volatile kept;
static void (*const steps[10])(long path, int levels);

// Each decimal digit of `path` chooses the next function.
#define STEP(digit)                                                        \
    __attribute__((noipa)) static void step_##digit(long path, int levels) \
    {                                                                      \
        if (levels == 0)                                                   \
            kept = malloc(24 + digit);                                     \
        else                                                               \
            steps[path % 10](path / 10, levels - 1);                       \
        __asm__ volatile("");                                              \
    }

// clang-format off
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) STEP(8) STEP(9)

static void (*const steps[10])(long path, int levels) = {
    step_0, step_1, step_2, step_3, step_4, step_5, step_6, step_7, step_8, step_9,
};
// clang-format on

int main(int count, char **arguments)
{
    CHECK(count == 2);
    for (long site = strtol(arguments[1], NULL, 10); site-- > 0;)
        step_0(site, LEVELS);
    CHECK(puts("ready") >= 0 && fflush(stdout) == 0);
    while (getchar() != EOF)
        kept = malloc(1000000);
    return 0;
}
