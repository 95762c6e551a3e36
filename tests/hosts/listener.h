// A TCP listener on a free loopback port.
#pragma once

#include "host.h"

#include <netinet/in.h>
#include <sys/socket.h>

// Sets `address` to where it listens.
static inline int loopback_listen(struct sockaddr_in *address, int backlog)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)address, sizeof *address) == 0 && listen(listener, backlog) == 0);
    CHECK(getsockname(listener, (void *)address, &(socklen_t){sizeof *address}) == 0);
    return listener;
}
