// Locks all of its memory, present and future, and checks that little became resident.
#include <pthread.h>
#include <sys/mman.h>

#include "host.h"

static void *allocate(void *unused)
{
    churn(5000);
    return unused;
}

int main(void)
{
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstacksize(&attributes, 1 << 17) == 0);
    CHECK(pthread_create(&thread, &attributes, allocate, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    planted_leak();

    long pages = 0;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fscanf(statm, "%*d %ld", &pages) == 1 && fclose(statm) == 0);
    CHECK(pages * getpagesize() < 10 << 20);
    puts("ok");
    return 0;
}
