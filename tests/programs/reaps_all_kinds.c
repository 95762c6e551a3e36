// Reaps with __WALL until no child is left, as an init does, and says how many there were.
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    if (fork() == 0)
        _exit(0);
    if (syscall(SYS_clone, 0, 0, 0, 0, 0) == 0) { // It sends no signal at its end.
        usleep(50000);
        syscall(SYS_exit_group, 0);
    }
    int reaped = 0;
    while (waitpid(-1, NULL, __WALL) > 0)
        reaped++;
    printf("%d\n", reaped);
    siginfo_t info;
    return errno != ECHILD || waitid(P_ALL, 0, &info, WEXITED | __WALL) == 0 ||
           wait4(-1, NULL, __WCLONE | WNOHANG, NULL) == 0;
}
