// Leaks in a signal handler that has interrupted a function with no frame of its own.
#include "host.h"

#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t spinning;
static volatile sig_atomic_t handled;

static void handle(int number)
{
    if (spinning && !handled) {
        planted_leak();
        handled = number;
    }
}

__attribute__((noinline)) static void spin(void)
{
    while (!handled)
        spinning = 1;
}

__attribute__((noinline)) static void call_spin(void)
{
    volatile char room[100000];
    room[0] = 1;
    spin();
    CHECK(room[0] == 1);
}

int main(void)
{
    signal(SIGALRM, handle);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    call_spin();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return 0;
}
