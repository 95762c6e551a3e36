// Ends as soon as its child has leaked. The child lives on for a while.
#include "host.h"

int main(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        planted_leak();
        close(ends[1]);
        sleep(3);
        return 0;
    }
    close(ends[1]);
    char byte = 0;
    return (int)read(ends[0], &byte, 1);
}
