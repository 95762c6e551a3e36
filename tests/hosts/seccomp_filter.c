// Leaks under a filter that kills it for opening sockets or files. Its children, from before and
// after that, leave themselves only write and exit.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

#define ON(call, action) \
    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_##action)
#define NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define PROGRAM(filter) (&(struct sock_fprog){sizeof(filter) / sizeof(filter)[0], filter})

static struct sock_filter lenient[] = {NUMBER, ON(socket, KILL_PROCESS), ON(openat, KILL_PROCESS),
                                       BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
static struct sock_filter strict[] = {NUMBER, ON(write, ALLOW), ON(exit_group, ALLOW),
                                      BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};

static void confine_strictly(void)
{
    churn(1);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, PROGRAM(strict)) == 0);
    churn(100);
    _exit(0);
}

int main(void)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    for (int round = 0; round < 2; round++) {
        if (round == 1)
            CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(lenient)) == 0);
        pid_t child = fork();
        if (child == 0)
            confine_strictly();
        expect_success(child);
    }
    planted_leak();
    puts("ok");
    return 0;
}
