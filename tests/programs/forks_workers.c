// forks_workers COUNT stay|leave: forks workers that each lose 20 blocks, and passes a descriptor
// to itself after each. Starts at the first line of input, and ends at the second.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;

static int pass_descriptor(const int ends[2])
{
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))] = {0};
    *(struct cmsghdr *)rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = sizeof rights};
    return sendmsg(ends[0], &message, 0) == 1 && read(ends[1], &byte, 1) == 1;
}

__attribute__((noinline)) static void planted_leak(void)
{
    for (int i = 0; i < 20; i++)
        sink = malloc(100);
    sink = NULL;
}

int main(int count, char **arguments)
{
    int ends[2];
    int leash[2];
    if (count != 3 || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0 || pipe(leash) != 0)
        return 2;
    int stay = strcmp(arguments[2], "stay") == 0;
    dprintf(1, "ready\n");
    getchar();
    int failures = 0;
    for (long i = strtol(arguments[1], NULL, 10); i > 0; i--) {
        if (fork() == 0) {
            close(leash[1]);
            planted_leak();
            _exit(stay && read(leash[0], &(char){0}, 1) != 0);
        }
        if (!stay)
            wait(NULL);
        failures += !pass_descriptor(ends);
    }
    dprintf(1, "%d failures\n", failures);
    getchar();
    close(leash[1]);
    while (wait(NULL) > 0) {
    }
    return 0;
}
