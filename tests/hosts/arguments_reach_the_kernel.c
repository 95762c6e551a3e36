// Passes null and bad pointers, for which the kernel has answers of its own.
#include <errno.h>
#include <fcntl.h>
#include <linux/if_alg.h>
#include <sys/socket.h>

#include "host.h"

static void *volatile bad = (void *)16;

// These sockets have no peer, and accept fails if it is asked for one. Not every kernel has them.
static void accept_without_a_peer(void)
{
    struct sockaddr_alg name = {.salg_family = AF_ALG, .salg_type = "hash", .salg_name = "sha256"};
    int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
    if (bind(algorithm, (void *)&name, sizeof name) == 0)
        CHECK(accept(algorithm, NULL, NULL) >= 0 && accept4(algorithm, NULL, NULL, 0) >= 0);
}

int main(void)
{
    accept_without_a_peer();
    struct sockaddr peer;
    char *arguments[] = {"true", NULL};
    CHECK(accept(-1, &peer, bad) == -1 && errno == EBADF);
    CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), bad, sizeof peer) == -1 && errno == EFAULT);
    CHECK(open(bad, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(pipe(bad) == -1 && errno == EFAULT);
    CHECK(execve(bad, arguments, environ) == -1 && errno == EFAULT);
    CHECK(execve("/bin/true", arguments, bad) == -1 && errno == EFAULT);
    planted_leak();
    puts("ok");
    return 0;
}
