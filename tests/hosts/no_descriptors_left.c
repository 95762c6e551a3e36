// Lowers both descriptor limits and uses every number. A child that it then forks leaks.
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "host.h"

enum { LIMIT = 12 };

int main(void)
{
    closefrom(3);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    for (int expected = 3; expected < LIMIT; expected++)
        CHECK(open("/dev/null", O_RDONLY) == expected);
    CHECK(dup(0) == -1 && errno == EMFILE);
    pid_t child = fork();
    if (child == 0) {
        for (int descriptor = 0; descriptor < LIMIT; descriptor++)
            CHECK(fcntl(descriptor, F_GETFD) == 0);
        planted_leak();
        _exit(0);
    }
    expect_success(child);
    puts("ok");
    return 0;
}
