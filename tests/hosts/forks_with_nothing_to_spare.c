// Maps every page that its limit allows and forbids new descriptors, then forks a child that leaks
// from what its heap already has.
#include <sys/mman.h>
#include <sys/resource.h>

#include "host.h"

int main(void)
{
    void *volatile spare = malloc(60000);
    struct rlimit limit = {256 << 20, 256 << 20};
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    for (size_t bytes = 64 << 20; bytes >= 4096; bytes /= 2)
        while (mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
        }
    free(spare);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 64}) == 0);

    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        planted_leak();
        CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == 0);
        _exit(0);
    }
    expect_success(child);
    puts("ok");
    return 0;
}
