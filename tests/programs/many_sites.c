// many_sites SITES SOCKETS: holds a block at each of that many distinct stacks, and that many
// connected TCP sockets. Prints "ready", then idles until its input ends.
#include "host.h"
#include "listener.h"

#include <arpa/inet.h>
#include <sys/resource.h>

static void *volatile kept;

// The bits of `path` choose between two calls at each level.
// NOLINTNEXTLINE(misc-no-recursion): that is what makes the stacks.
__attribute__((noinline)) static void descend(unsigned path, unsigned levels)
{
    if (levels == 0) {
        kept = malloc(24);
    } else if (path & 1) {
        descend(path >> 1, levels - 1);
        __asm__ volatile("nop");
    } else {
        descend(path >> 1, levels - 1);
        __asm__ volatile("nop; nop");
    }
}

static void connect_pairs(long count)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0);
    struct sockaddr_in address;
    int listener = loopback_listen(&address, 1);
    for (long i = 0; i < count; i++) {
        CHECK(connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0);
        CHECK(accept(listener, NULL, NULL) >= 0);
    }
    close(listener);
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    for (long site = strtol(arguments[1], NULL, 10); site-- > 0;)
        descend(site, 20);
    connect_pairs(strtol(arguments[2], NULL, 10) / 2);
    dprintf(STDOUT_FILENO, "ready\n");
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
}
