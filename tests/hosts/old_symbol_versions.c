// Calls both versions of posix_spawn: only the old one runs a script that has no #! line.
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>

#include "arch/arch.h"
#include "host.h"

#ifdef ARCH_OLD_SPAWN_VERSION
__typeof__(posix_spawn) old_spawn, old_spawnp;
__asm__(".symver old_spawn, posix_spawn@" ARCH_OLD_SPAWN_VERSION ";"
        ".symver old_spawnp, posix_spawnp@" ARCH_OLD_SPAWN_VERSION);
#endif

int main(void)
{
    int script = creat("script", 0700);
    CHECK(write(script, "exit 5\n", 7) == 7 && close(script) == 0);
    char *arguments[] = {"./script", NULL};
    pid_t child;
    CHECK(posix_spawn(&child, "./script", NULL, NULL, arguments, environ) == ENOEXEC);
    CHECK(posix_spawnp(&child, "./script", NULL, NULL, arguments, environ) == ENOEXEC);
#ifdef ARCH_OLD_SPAWN_VERSION
    CHECK(old_spawn(&child, "./script", NULL, NULL, arguments, environ) == 0);
    CHECK(exit_code(child) == 5);
    CHECK(old_spawnp(&child, "./script", NULL, NULL, arguments, environ) == 0);
    CHECK(exit_code(child) == 5);
#endif
    planted_leak();
    puts("ok");
    return 0;
}
