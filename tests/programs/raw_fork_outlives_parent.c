// Forks by system call, so that no handler runs, and the child does nothing until it is an orphan.
#include "host.h"
#include "processor.h"

int main(void)
{
    long child = raw_fork();
    CHECK(child >= 0);
    if (child == 0) {
        usleep(150000);
        planted_leak();
    }
    return 0;
}
