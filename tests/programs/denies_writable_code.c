// Runs a command under the rule of systemd's MemoryDenyWriteExecute: nothing becomes executable.
// flags: -lseccomp
#include <errno.h>
#include <seccomp.h>
#include <sys/mman.h>

#include "host.h"

int main(int count, char **arguments)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    CHECK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(mprotect), 1,
                           SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC)) == 0);
    CHECK(count > 1 && seccomp_load(filter) == 0);
    execvp(arguments[1], arguments + 1);
    return 127;
}
