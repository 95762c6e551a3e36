// Survives one failed exec, then replaces itself with a fresh image under the same process id,
// as a wrapper script or an in-place upgrade does. The second image leaks.
#include <errno.h>
#include <string.h>

#include "host.h"

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "--second") == 0) {
        CHECK(atoi(argv[2]) == getpid());
        planted_leak();
        puts("ok");
        return 0;
    }

    char pid[16];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    char *const arguments[] = {argv[0], "--second", pid, NULL};
    CHECK(execv("/dev/null/missing", arguments) == -1 && errno == ENOTDIR);
    churn(1000);
    execv("/proc/self/exe", arguments);
    perror("execv");
    return 1;
}
