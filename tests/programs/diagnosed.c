// Holds sockets and files in the states that the diagnoses tell apart, until its input ends.
// It is its own peer, on loopback.
#include "host.h"
#include "listener.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { POOL = 5, DESCRIPTOR_LIMIT = 200 };

struct server {
    int listener;
    struct sockaddr_in address;
};

static struct server listen_anywhere(void)
{
    struct server server;
    server.listener = loopback_listen(&server.address, POOL);
    return server;
}

enum fate { RESTS, IGNORES_REPLY, GETS_NO_REPLY, LEAVES };

static void converse(enum fate fate)
{
    struct server server = listen_anywhere();
    char text[512] = {0};
    for (int i = 0; i < POOL; i++) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(client, (struct sockaddr *)&server.address, sizeof server.address) == 0);
        int served = accept(server.listener, NULL, NULL);
        CHECK(write(client, text, 1) == 1 && read(served, text, 1) == 1);
        if (fate == GETS_NO_REPLY)
            continue;
        CHECK(write(served, text, sizeof text) == sizeof text);
        if (fate != IGNORES_REPLY)
            CHECK(recv(client, text, sizeof text, MSG_WAITALL) == sizeof text);
        close(fate == LEAVES ? client : served);
    }
}

#define SCENE(name, fate)                            \
    __attribute__((noinline)) static void name(void) \
    {                                                \
        converse(fate);                              \
        CHECK(puts(#name) >= 0);                     \
    }

SCENE(idle_pool, RESTS)
SCENE(leaking_pool, IGNORES_REPLY)
SCENE(slow_peer, GETS_NO_REPLY)
SCENE(careless_server, LEAVES)

__attribute__((noinline)) static void exhaust_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        usleep(15000);
    CHECK(puts("exhausted") >= 0);
}

int main(void)
{
    setlinebuf(stdout);
    idle_pool();
    leaking_pool();
    slow_peer();
    careless_server();
    exhaust_descriptors();
    while (getchar() != EOF)
        continue;
    return 0;
}
