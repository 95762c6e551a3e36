// Maps two terabytes of an empty file, as LMDB does, and as many gigabytes as its argument says for
// writing. The only pointers to some blocks lie far apart in those.
#include "host.h"

#include <sys/mman.h>

enum { BLOCKS = 4 };

static void keep(void **place)
{
    *place = malloc(100);
}

static void lose(void)
{
    void *volatile block = malloc(100);
    (void)block;
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    size_t bytes = strtoul(arguments[1], NULL, 10) << 30;
    int file = memfd_create("database", 0);
    CHECK(mmap(NULL, 2UL << 40, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
    void **words = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(words != MAP_FAILED);
    for (size_t i = 1; i <= BLOCKS; i++) {
        keep(words + bytes / sizeof *words / BLOCKS * i - 1);
        lose();
    }
    wipe_stack();
    return 0;
}
