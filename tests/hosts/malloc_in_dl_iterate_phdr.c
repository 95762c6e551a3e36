// Allocates inside a dl_iterate_phdr callback, which holds the loader's lock, just after letting
// a new thread make its first allocations. The last callback leaks.
#include <link.h>
#include <pthread.h>
#include <semaphore.h>

#include "host.h"

static sem_t inside_callback;

static void *allocate_when_told(void *unused)
{
    CHECK(sem_wait(&inside_callback) == 0);
    churn(200);
    return unused;
}

static int visit_first_module(struct dl_phdr_info *module, size_t size, void *leak)
{
    CHECK(size > 0 && module->dlpi_phnum > 0);
    CHECK(sem_post(&inside_callback) == 0);
    usleep(2000);
    churn(200);
    if (*(int *)leak)
        planted_leak();
    return 42;
}

int main(void)
{
    CHECK(sem_init(&inside_callback, 0, 0) == 0);
    for (int round = 1; round <= 20; round++) {
        pthread_t thread;
        int leak = round == 20;
        CHECK(pthread_create(&thread, NULL, allocate_when_told, NULL) == 0);
        CHECK(dl_iterate_phdr(visit_first_module, &leak) == 42);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    puts("ok");
    return 0;
}
