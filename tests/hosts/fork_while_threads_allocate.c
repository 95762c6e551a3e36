// Forks 40 times while two threads allocate and keep starting short threads that allocate too.
// Every child allocates; the last child leaks.
#include <pthread.h>
#include <stdatomic.h>

#include "host.h"

static atomic_int running, stop;

static void *allocate_briefly(void *unused)
{
    churn(50);
    return unused;
}

static void *allocate_until_stopped(void *unused)
{
    running++;
    while (!stop) {
        pthread_t helper;
        CHECK(pthread_create(&helper, NULL, allocate_briefly, NULL) == 0);
        churn(50);
        CHECK(pthread_join(helper, NULL) == 0);
    }
    return unused;
}

int main(void)
{
    enum { THREADS = 2, FORKS = 40 };
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, allocate_until_stopped, NULL) == 0);
    while (running < THREADS)
        usleep(100);

    pid_t children[FORKS];
    for (int i = 0; i < FORKS; i++) {
        children[i] = fork();
        CHECK(children[i] >= 0);
        if (children[i] == 0) {
            alarm(10); // a child stuck on an inherited lock dies instead of lingering
            churn(200);
            if (i < FORKS - 1)
                _exit(0);
            planted_leak();
            exit(0);
        }
    }

    stop = 1;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < FORKS; i++)
        expect_success(children[i]);
    puts("ok");
    return 0;
}
