// Its child forbids itself sockets on pain of death, then runs other programs.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

static struct sock_filter no_sockets[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
    BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
};

int main(int argc, char **argv, char **envp)
{
    if (argc > 1)
        return 0;
    pid_t child = fork();
    if (child == 0) {
        struct sock_fprog filter = {sizeof no_sockets / sizeof *no_sockets, no_sockets};
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
        CHECK(system("exit 3") == 3 << 8);
        execve(argv[0], (char *[]){argv[0], "again", NULL}, envp);
        _exit(1);
    }
    expect_success(child);
    planted_leak();
    puts("ok");
    return 0;
}
