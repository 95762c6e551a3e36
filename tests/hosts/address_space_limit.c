// Caps its address space at 512 MiB and expects at least half of that to be available. It
// allocates until malloc fails, leaks with 2 MiB to spare, recovers and starts a shell under the
// cap.
#include <errno.h>
#include <sys/resource.h>

#include "host.h"

enum { MIB = 1 << 20, LIMIT_MIB = 512 };
static void *volatile blocks[LIMIT_MIB];

int main(void)
{
    struct rlimit limit = {(rlim_t)LIMIT_MIB * MIB, (rlim_t)LIMIT_MIB * MIB};
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);

    int count = 0;
    while (count < LIMIT_MIB && (blocks[count] = malloc(MIB)) != NULL)
        count++;
    CHECK(count >= LIMIT_MIB / 2 && count < LIMIT_MIB && errno == ENOMEM);

    free(blocks[--count]);
    free(blocks[--count]);
    planted_leak();
    while (count > 0)
        free(blocks[--count]);

    CHECK(system("exit 3") == 3 << 8);
    puts("ok");
    return 0;
}
