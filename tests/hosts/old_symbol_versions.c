// Calls both versions of posix_spawn: only the old one runs a script that has no #! line.
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>

#include "host.h"

__typeof__(posix_spawn) old_spawn, old_spawnp;
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5; .symver old_spawnp, posix_spawnp@GLIBC_2.2.5");

int main(void)
{
    int script = creat("script", 0700);
    CHECK(write(script, "exit 5\n", 7) == 7 && close(script) == 0);
    char *arguments[] = {"./script", NULL};
    pid_t child;
    CHECK(posix_spawn(&child, "./script", NULL, NULL, arguments, environ) == ENOEXEC);
    CHECK(posix_spawnp(&child, "./script", NULL, NULL, arguments, environ) == ENOEXEC);
    CHECK(old_spawn(&child, "./script", NULL, NULL, arguments, environ) == 0);
    CHECK(exit_code(child) == 5);
    CHECK(old_spawnp(&child, "./script", NULL, NULL, arguments, environ) == 0);
    CHECK(exit_code(child) == 5);
    planted_leak();
    puts("ok");
    return 0;
}
