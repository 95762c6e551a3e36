// Confines itself to an empty directory and becomes user 65534 before it leaks.
// Without the privilege for those steps it only moves there and turns itself non-dumpable.
#include <errno.h>
#include <grp.h>
#include <sys/prctl.h>

#include "host.h"

int main(void)
{
    char jail[] = "/tmp/empty-root-XXXXXX";
    CHECK(mkdtemp(jail) != NULL && chdir(jail) == 0 && rmdir(jail) == 0);

    if (chroot(".") == 0)
        CHECK(access("/proc/self", F_OK) == -1);
    else
        CHECK(errno == EPERM);

    if (setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0)
        CHECK(getuid() == 65534 && geteuid() == 65534);
    else
        CHECK(errno == EPERM || errno == EINVAL);
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);

    churn(5000);
    planted_leak();
    CHECK(prctl(PR_GET_DUMPABLE) == 0);
    puts("ok");
    return 0;
}
