#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>

static const size_t page = 4096;

static char *map_at(char *address, size_t bytes)
{
    char *start = mmap(address, bytes, PROT_READ,
                       MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

SCENARIO(partial_unmaps)
{
    char *start = map_at(NULL, 10 * page);
    CHECK(munmap(start + 1, page) != 0 && munmap(start, 0) != 0);
    munmap(start, 1);
    munmap(start + 9 * page, page);
    munmap(start + 4 * page, page + 1);
    munmap(start + 4 * page, page);
    EXPECT_BYTES("mmap", 2, 6 * page);
}

SCENARIO(odd_size)
{
    munmap(map_at(NULL, page + 100), page);
    munmap(map_at(NULL, 100), 1);
    EXPECT_BYTES("mmap", 1, 100);
}

SCENARIO(overlay)
{
    map_at(map_at(NULL, 8 * page) + 2 * page, 2 * page);
    EXPECT_BYTES("mmap", 3, 8 * page);
}

SCENARIO(remap)
{
    char *grown = mremap(map_at(NULL, page), page, 100 * page, MREMAP_MAYMOVE);
    CHECK(mremap(grown, 100 * page, 50 * page, 0) == grown);
    CHECK(mremap(grown, 50 * page, 1UL << 60, MREMAP_MAYMOVE) == MAP_FAILED);
    char *target = map_at(NULL, 50 * page);
    CHECK(mremap(grown, 50 * page, 50 * page, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    CHECK(mremap(target, 50 * page, 50 * page, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL) !=
          MAP_FAILED);
    EXPECT_BYTES("mmap", 2, 100 * page);
}

SCENARIO(file)
{
    int file = open("/dev/zero", O_RDONLY);
    char *start = mmap64(NULL, page, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    CHECK(mremap(start, page, 2 * page, MREMAP_MAYMOVE) != MAP_FAILED);
    CHECK(mmap(NULL, page, PROT_READ, MAP_PRIVATE, file, 0) == MAP_FAILED);
    EXPECT_BYTES("mmap", 1, 2 * page);
}

SCENARIO(shared_memory)
{
    int id = shmget(IPC_PRIVATE, 3 * page, 0600);
    char *detached = shmat(id, NULL, 0);
    CHECK(shmat(id, NULL, 0) != MAP_FAILED && shmctl(id, IPC_RMID, NULL) == 0);
    CHECK(shmdt(detached + page) != 0 && shmdt(detached) == 0);
    EXPECT_BYTES("mmap", 1, 3 * page);
}

SCENARIO(allocator)
{
    static void *volatile blocks[64];
    for (size_t i = 0; i < 64; i++)
        CHECK((blocks[i] = malloc(1 << 20)));
}

// Checked against a table of which mapping holds each page. The holes are too small for the
// agent's own memory to move into.
SCENARIO(random_cuts)
{
    enum { PAGES = 20000 };
    static int owners[PAGES];
    char *start = map_at(NULL, PAGES * page);
    unsigned seed = 1;
    for (int step = 1; step <= 20000; step++) {
        int pages = 1 + rand_r(&seed) % (step % 500 ? 4 : 30);
        int first = rand_r(&seed) % (PAGES - pages);
        int owner = rand_r(&seed) % 3 ? step : -1;
        char *address = start + first * page;
        if (owner < 0)
            CHECK(munmap(address, pages * page) == 0);
        else
            map_at(address, pages * page);
        while (pages-- > 0)
            owners[first + pages] = owner;
    }
    for (int i = 0; i < PAGES; i++)
        if (owners[i] >= 0)
            EXPECT_BYTES("mmap", i == 0 || owners[i] != owners[i - 1], page);
}

static void *map_and_unmap(void *unused)
{
    for (int i = 0; i < 5000; i++)
        munmap(map_at(NULL, page), page);
    return unused;
}

// The kernel hands each thread the addresses that another has just unmapped.
SCENARIO(racing)
{
    pthread_t rival = 0;
    CHECK(pthread_create(&rival, NULL, map_and_unmap, NULL) == 0);
    for (int i = 0; i < 5000; i++)
        map_at(NULL, page);
    pthread_join(rival, NULL);
    EXPECT_BYTES("mmap", 5000, 5000 * page);
}
