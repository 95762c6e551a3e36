// Keeps 300 sockets, each of which replaced another of the same number a millisecond older.
#include <sys/socket.h>

#include "host.h"

int main(void)
{
    for (volatile int i = 0; i < 600; i = i + 1) {
        int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
        CHECK(descriptor >= 0);
        if (i % 2 == 0)
            CHECK(usleep(1000) == 0 && close(descriptor) == 0);
    }
    usleep(200000);
    return 0;
}
