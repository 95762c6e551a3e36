// ThreadSanitizer would end it with a status of its own if it saw the agent do anything odd.
// flags: -fsanitize=thread
#include <pthread.h>

#include "host.h"

static void *work(void *unused)
{
    churn(100);
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(fclose(fopen("/dev/null", "r")) == 0);
    planted_leak();
    puts("ok");
    return 0;
}
