// A child forbids itself to write any file, then forks and execs. The new image leaks.
#include <sys/resource.h>

#include "host.h"

int main(int argc, char **argv)
{
    if (argc > 1) {
        churn(5000);
        planted_leak();
        return 0;
    }
    pid_t child = fork();
    if (child == 0) {
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
        pid_t grandchild = fork();
        if (grandchild == 0)
            execl("/proc/self/exe", argv[0], "again", (char *)NULL);
        expect_success(grandchild);
        _exit(0);
    }
    expect_success(child);
    puts("ok");
    return 0;
}
