// One function connects a pool of four, and another leaves replies unread in three. The peer then
// closes one of those. Waits for the end of its input.
#include "host.h"
#include "listener.h"

#include <netinet/in.h>
#include <sys/socket.h>

__attribute__((noinline)) static int first_borrower(const struct sockaddr_in *address)
{
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, (const void *)address, sizeof *address) == 0);
    CHECK(write(client, "?", 1) == 1);
    return client;
}

__attribute__((noinline)) static void culprit(int client)
{
    CHECK(send(client, "?", 1, 0) == 1);
}

int main(void)
{
    struct sockaddr_in address;
    int listener = loopback_listen(&address, 4);
    for (volatile int i = 0; i < 4; i = i + 1) {
        int client = first_borrower(&address);
        // With no room for the peer's address, too little, and enough.
        struct sockaddr_in peer;
        int server =
            accept(listener, i ? (void *)&peer : NULL, &(socklen_t){i == 1 ? 2 : sizeof peer});
        if (i == 0)
            continue;
        char request[2];
        culprit(client);
        CHECK(recv(server, request, sizeof request, MSG_WAITALL) == sizeof request);
        CHECK(write(server, "reply", 5) == 5 && (i < 3 || close(server) == 0));
    }
    dprintf(STDOUT_FILENO, "port %d\n", ntohs(address.sin_port));
    return getchar() != EOF;
}
