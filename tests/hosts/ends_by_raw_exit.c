// One thread leaks and ends the process by the raw system call while others allocate.
#include <pthread.h>
#include <sys/syscall.h>

#include "host.h"

static void *allocate_forever(void *unused)
{
    for (;;)
        churn(100);
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&thread, NULL, allocate_forever, NULL) == 0);
    usleep(5000);
    planted_leak();
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    syscall(SYS_exit_group, 0);
}
