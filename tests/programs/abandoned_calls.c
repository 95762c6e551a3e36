// Leaves hooked calls for good, in the way that its argument names, and then leaks.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "host.h"

static sigjmp_buf back;
static int unconnected;

static void time_out(int signal)
{
    siglongjmp(back, signal);
}

static void *write_until_cancelled(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    while (write(unconnected, "", 0) == -1) {
    }
    return unused;
}

static void cancel_writers(void)
{
    unconnected = socket(AF_UNIX, SOCK_STREAM, 0);
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, write_until_cancelled, NULL) == 0);
        usleep(300);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    }
    CHECK(close(unconnected) == 0);
}

static void time_out_opening(void)
{
    CHECK(mkfifo("fifo", 0600) == 0);
    if (sigsetjmp(back, 1))
        return;
    ualarm(50000, 0);
    CHECK(!fopen("fifo", "r"));
}

// libc's allocator itself would not bear it.
static void time_out_in_agent(int signal, siginfo_t *info, void *context)
{
    (void)info;
    struct dl_find_object found;
    void *address = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (_dl_find_object(address, &found) == 0 && strstr(found.dlfo_link_map->l_name, "libtenure"))
        siglongjmp(back, signal);
    ualarm(200, 0);
}

static void time_out_allocating(void)
{
    static int timeouts;
    struct sigaction action = {.sa_sigaction = time_out_in_agent, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    sigsetjmp(back, 1);
    if (timeouts++ < 300)
        for (churn(1), ualarm(200, 0);;)
            churn(1);
}

int main(int count, char **arguments)
{
    CHECK(count == 2 && signal(SIGALRM, time_out) != SIG_ERR);
    if (strcmp(arguments[1], "cancel") == 0)
        cancel_writers();
    else if (strcmp(arguments[1], "fopen") == 0)
        time_out_opening();
    else
        time_out_allocating();
    planted_leak();
    return 0;
}
