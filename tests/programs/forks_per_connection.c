// forks_per_connection SOCKETS CHILDREN: holds sockets, and forks children one by one. Each loses
// blocks, and the third loses a few more elsewhere. The last writes to the last socket.
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;

static __attribute__((noinline)) void serve(void)
{
    for (int i = 0; i < 20; i++)
        sink = malloc(500);
    sink = NULL;
}

static __attribute__((noinline)) void rare_request(void)
{
    for (int i = 0; i < 20; i++)
        sink = malloc(8);
    sink = NULL;
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    if (argc != 3 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 2;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int last = -1;
    for (int i = 0; i < atoi(argv[1]); i++)
        if ((last = socket(AF_INET, SOCK_DGRAM, 0)) < 0)
            return 1;
    for (int i = 0, children = atoi(argv[2]); i < children; i++) {
        if (fork() != 0) {
            wait(NULL);
            continue;
        }
        serve();
        if (i == 2)
            rare_request();
        struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t bytes = sizeof own;
        if (i == children - 1 &&
            (bind(last, (void *)&own, bytes) != 0 || getsockname(last, (void *)&own, &bytes) != 0 ||
             connect(last, (void *)&own, bytes) != 0 || write(last, "", 1) != 1))
            abort();
        exit(0);
    }
    return 0;
}
