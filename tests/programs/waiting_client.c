// Talks to a peer of its own, on loopback. The peer stops answering at the first line of input, and
// answers again at the second.
//
//     pool         four threads, each with its own socket
//     pipeline     one socket, on which it sends without waiting for the last reply
//     poll         one socket and one thread, which is all that a long poll shows
//     subscriber   one socket, on which the peer speaks unasked, and it sends heartbeats
//     queue        as pool, from a function whose name says that it waits
//     timeouts     as pool, but after a handshake each reply takes 3 s, from the start
#include "host.h"
#include "listener.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static atomic_bool answering = true;
static const char *manner;

static bool is(const char *name)
{
    return strcmp(manner, name) == 0;
}

static void *serve(void *socket)
{
    int served = (int)(long)socket;
    for (char text[256];; usleep(5000)) {
        ssize_t bytes = answering ? recv(served, text, sizeof text, MSG_DONTWAIT) : 0;
        if (bytes > 0 && *text == '?' && is("timeouts"))
            sleep(3);
        if (bytes > 0 || (answering && is("subscriber")))
            CHECK(write(served, "x", 1) == 1);
    }
    return NULL;
}

static bool is_pool(void)
{
    return is("pool") || is("queue") || is("timeouts");
}

static void *ask(void *socket)
{
    int client = (int)(long)socket;
    for (unsigned round = 0;; round++) {
        char text[256];
        if (!is("subscriber") || round % 30 == 0)
            CHECK(write(client, "?", 1) == 1);
        recv(client, text, sizeof text, is_pool() || is("poll") ? 0 : MSG_DONTWAIT);
        usleep(20000);
    }
    return NULL;
}

static void *long_poll(void *socket)
{
    CHECK(ask(socket) == NULL);
    return NULL;
}

static void shake_hands(int client)
{
    char reply = 0;
    for (int step = 0; step < 4; step++)
        CHECK(write(client, "!", 1) == 1 && read(client, &reply, 1) == 1);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    manner = arguments[1];
    setlinebuf(stdout);
    struct sockaddr_in address;
    int listener = loopback_listen(&address, 4);
    for (int i = 0; i < (is_pool() ? 4 : 1); i++) {
        long client = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect((int)client, (struct sockaddr *)&address, sizeof address) == 0);
        long served = accept(listener, NULL, NULL);
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, serve, (void *)served) == 0);
        if (is("timeouts"))
            shake_hands((int)client);
        CHECK(pthread_create(&thread, NULL, is("queue") ? long_poll : ask, (void *)client) == 0);
    }
    printf("port %d\n", ntohs(address.sin_port));
    for (int letter; (letter = getchar()) != EOF;)
        answering = answering != (letter == '\n');
    return 0;
}
