// A timer's handler forks wherever the program happens to be. Each child returns from the handler
// and goes on allocating, which glibc allows in a program with one thread.
#include <signal.h>
#include <sys/time.h>

#include "host.h"

enum { CHILDREN = 40 };
static volatile sig_atomic_t children, is_child;

static void fork_here(int number)
{
    (void)number;
    if (children == CHILDREN)
        return;
    // With and without atfork handlers.
    pid_t child = children % 2 ? fork() : _Fork();
    is_child = child == 0;
    children++;
}

int main(void)
{
    CHECK(signal(SIGALRM, fork_here) != SIG_ERR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
    while (children < CHILDREN && !is_child)
        churn(100);
    churn(100);
    if (is_child)
        _exit(0);
    for (int i = 0, status; i < CHILDREN; i++)
        CHECK(wait(&status) > 0 && status == 0);
    planted_leak();
    puts("ok");
    return 0;
}
