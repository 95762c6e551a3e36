// Adopts orphans, as an init does, and blocks in wait() until it has no child left.
#include <errno.h>
#include <sys/prctl.h>

#include "host.h"

int main(void)
{
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    if (fork() == 0) {
        fork();
        churn(100);
        _exit(0);
    }
    int reaped = 0;
    while (wait(NULL) > 0)
        reaped++;
    CHECK(errno == ECHILD && reaped == 2);
    planted_leak();
    puts("ok");
    return 0;
}
