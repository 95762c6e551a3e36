// Waits in epoll_wait with the only pointer to one block in a register, having lost another. Fails
// if the wait is interrupted. With an argument it first becomes that user, and not dumpable.
#include "host.h"
#include "processor.h"

#include <pthread.h>
#include <string.h>

#include <sys/epoll.h>
#include <sys/prctl.h>

__attribute__((noinline)) static unsigned long kept_in_register(void)
{
    return ~(unsigned long)calloc(1, 64);
}

__attribute__((noinline)) static void lost_alone(void)
{
    void *volatile block = calloc(1, 96);
    block = NULL;
    (void)block;
}

int main(int count, char **arguments)
{
    int watcher = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(watcher, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    CHECK(count < 2 ||
          (setuid(strtol(arguments[1], NULL, 10)) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0));
    lost_alone();
    unsigned long hidden = kept_in_register();
    printf("ready %d\n", getpid());
    fflush(stdout);
    wipe_stack(); // The red zone is a root for a system call that is made outside libc.
    long result = wait_with_register(watcher, &event, &hidden);
    free((void *)hidden);
    return result != 1;
}
