// request_loop REQUESTS PER_CONNECTION: sends itself requests and replies over loopback. One
// thread plays both ends, so no scheduling hides the cost of the hooks.
#include "loopback.h"

static void transfer(int from, int to, ssize_t bytes)
{
    static char buffer[1024];
    CHECK(write(from, buffer, bytes) == bytes);
    CHECK(recv(to, buffer, bytes, MSG_WAITALL) == bytes);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long per_connection = atol(argv[2]);
    int listener = loopback_listen(&(struct sockaddr_in){0}, 1);
    for (long left = atol(argv[1]); left > 0; left -= per_connection) {
        struct loopback_connection connection = loopback_connect(listener);
        for (long i = 0; i < per_connection; i++) {
            transfer(connection.client, connection.server, 128);
            transfer(connection.server, connection.client, 1024);
        }
        // A reset leaves no socket in TIME_WAIT, which would use up the ports.
        struct linger reset = {.l_onoff = 1};
        CHECK(setsockopt(connection.client, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) == 0);
        CHECK(close(connection.client) == 0 && close(connection.server) == 0);
    }
    return 0;
}
