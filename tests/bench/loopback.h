// TCP connections whose two ends are in one thread.
#pragma once

#include "listener.h"

struct loopback_connection {
    int client, server;
};

static inline struct loopback_connection loopback_connect(int listener)
{
    struct sockaddr_in address;
    socklen_t length = sizeof address;
    CHECK(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, (struct sockaddr *)&address, length) == 0);
    int server = accept(listener, NULL, NULL);
    CHECK(server >= 0);
    return (struct loopback_connection){client, server};
}
