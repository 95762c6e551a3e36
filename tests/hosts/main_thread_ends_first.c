// The main thread ends, and another goes on for a while, leaks and ends the process by returning.
#include <pthread.h>

#include "host.h"

static pthread_t main_thread;

static void *outlive(void *unused)
{
    CHECK(pthread_join(main_thread, NULL) == 0);
    usleep(150000);
    planted_leak();
    puts("ok");
    return unused;
}

int main(void)
{
    pthread_t thread;
    main_thread = pthread_self();
    CHECK(pthread_create(&thread, NULL, outlive, NULL) == 0);
    pthread_exit(NULL);
}
