// Prints a line for each SIGINT, SIGHUP, SIGUSR1 and SIGRTMIN, and exits with 7 on SIGRTMAX.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    const int echoed[] = {SIGINT, SIGHUP, SIGUSR1, SIGRTMIN, SIGRTMAX};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof echoed / sizeof *echoed; i++)
        sigaddset(&set, echoed[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    setlinebuf(stdout);
    printf("ready %d\n", getpid());
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(&set, &info);
        if (number == SIGRTMAX)
            return 7;
        if (number > 0)
            printf("got %d %d\n", number, info.si_code == SI_QUEUE ? info.si_value.sival_int : 0);
    }
}
