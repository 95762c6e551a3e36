// Leaks through a wrapper by a new call path each time, beside a large start-up table.
// Prints its pid, then runs until its input ends.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATH_BITS = 12, TABLE_BYTES = 8 << 20 };

static void *volatile kept;

__attribute__((noinline)) static void *xmalloc(size_t bytes)
{
    void *block = malloc(bytes);
    if (!block)
        abort();
    return block;
}

__attribute__((noinline)) static void remember_query(void)
{
    void **note = xmalloc(48);
    *note = kept;
    kept = note;
}

static void descend(unsigned path, int bits);

#define BRANCH(name, mark)                                              \
    __attribute__((noinline)) static void name(unsigned path, int bits) \
    {                                                                   \
        descend(path, bits);                                            \
        __asm__ volatile("" : : "r"(mark));                             \
    }
BRANCH(go_left, 1)  // NOLINT(misc-no-recursion)
BRANCH(go_right, 2) // NOLINT(misc-no-recursion)

static void descend(unsigned path, int bits) // NOLINT(misc-no-recursion)
{
    if (bits == 0)
        remember_query();
    else
        (path & 1 ? go_left : go_right)(path >> 1, bits - 1);
}

int main(void)
{
    static void *volatile table;
    table = xmalloc(TABLE_BYTES);
    printf("pid %d\n", getpid());
    fflush(stdout);
    for (unsigned round = 0; poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 20) <= 0; round++)
        descend(round, PATH_BITS);
    return table == NULL;
}
