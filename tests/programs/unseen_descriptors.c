// Opens and closes descriptors behind libc's back, forks, and waits for a line of input.
#include "arch/arch.h"
#include "host.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static long inline_syscall(long number, long first, long second)
{
    return arch_syscall(number, first, second, 0, 0, 0, 0);
}

int main(void)
{
    int kept = open("/dev/zero", O_RDONLY);
    int closed_in_child = open("/dev/full", O_RDONLY);
    int closed_unseen = open("/dev/null", O_RDONLY);
    inline_syscall(SYS_openat, AT_FDCWD, (long)"/dev/urandom");
    inline_syscall(SYS_socket, AF_UNIX, SOCK_STREAM);
    CHECK(kept >= 0 && inline_syscall(SYS_close, closed_unseen, 0) == 0);
    pid_t child = fork();
    if (child == 0)
        close(closed_in_child);
    else
        dprintf(STDOUT_FILENO, "%d %d\n", getpid(), child);
    return getchar() != EOF;
}
