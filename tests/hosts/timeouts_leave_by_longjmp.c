// A timer's handler leaves by siglongjmp, often from inside the agent, while another thread needs
// the same locks.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "host.h"

static sigjmp_buf back;
static int unconnected;
static atomic_bool done;

static void time_out(int signal)
{
    siglongjmp(back, signal);
}

static void *write_too(void *unused)
{
    while (!done)
        CHECK(write(unconnected, "", 0) == -1 && usleep(100) == 0);
    return unused;
}

int main(void)
{
    static int timeouts;
    static pthread_t thread;
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    unconnected = socket(AF_UNIX, SOCK_STREAM, 0);
    signal(SIGALRM, time_out);
    pthread_sigmask(SIG_BLOCK, &alarms, NULL);
    CHECK(pthread_create(&thread, NULL, write_too, NULL) == 0);
    pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
    sigsetjmp(back, 1);
    if (timeouts++ < 500)
        for (ualarm(200, 0);;)
            CHECK(write(unconnected, "", 0) == -1);
    done = 1;
    CHECK(pthread_join(thread, NULL) == 0);
    planted_leak();
    puts("ok");
    return 0;
}
