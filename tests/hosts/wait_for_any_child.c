// Reaps with wait(-1) until ECHILD and counts SIGCHLD: it must meet only the children it made.
#include <errno.h>
#include <signal.h>

#include "host.h"

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

int main(void)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART}, previous;
    CHECK(sigaction(SIGCHLD, &action, &previous) == 0 && previous.sa_handler == SIG_DFL);
    churn(1000);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);

    for (int i = 1; i <= 5; i++) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            churn(100);
            CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
            exit(0);
        }
        int status;
        CHECK(wait(&status) == child && status == 0);
        CHECK(wait(NULL) == -1 && errno == ECHILD);
        CHECK(signals == i);
    }

    planted_leak();
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD && signals == 5);
    puts("ok");
    return 0;
}
