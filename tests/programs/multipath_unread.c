// Leaves five bytes unread on a multipath TCP connection, or a plain one if the kernel has none.
#include <netinet/in.h>

#include "host.h"

static int open_socket(void)
{
    int multipath = socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP);
    return multipath >= 0 ? multipath : socket(AF_INET, SOCK_STREAM, 0);
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t bytes = sizeof address;
    int listener = open_socket();
    CHECK(bind(listener, (void *)&address, bytes) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &bytes) == 0);
    CHECK(connect(open_socket(), (void *)&address, bytes) == 0);
    CHECK(write(accept(listener, NULL, NULL), "12345", 5) == 5);
    return getchar() != EOF;
}
