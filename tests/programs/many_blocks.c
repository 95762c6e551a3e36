// Leaks half of many small and large blocks, and one descriptor.
#include <fcntl.h>

#include "host.h"

#define LEAK_HALF(name, count, bytes)                    \
    __attribute__((noinline)) static void name(void)     \
    {                                                    \
        for (volatile int i = 0; i < 2 * (count); i++) { \
            void *volatile block = malloc(bytes);        \
            CHECK(block != NULL);                        \
            if (i % 2)                                   \
                free(block);                             \
        }                                                \
    }

LEAK_HALF(small_blocks, 3000000, 48)
LEAK_HALF(large_blocks, 1500, 100000)

int main(void)
{
    small_blocks();
    large_blocks();
    CHECK(open("/dev/null", O_RDONLY) >= 0);
    return 0;
}
