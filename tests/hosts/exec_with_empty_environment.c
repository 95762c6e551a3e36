// Clears its environment, then runs a copy of itself that checks it received no variables.
// The parent leaks afterwards, with environ still NULL.
#include <string.h>

#include "host.h"

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--child") == 0) {
        CHECK(environ == NULL || environ[0] == NULL);
        return 0;
    }

    CHECK(clearenv() == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        char *const arguments[] = {argv[0], "--child", NULL};
        char *const nothing[] = {NULL};
        execve("/proc/self/exe", arguments, nothing);
        _exit(127);
    }
    expect_success(child);

    planted_leak();
    CHECK(environ == NULL);
    puts("ok");
    return 0;
}
