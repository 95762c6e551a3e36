// idle_daemon SITES SOCKETS: holds a block from each of SITES stacks and that many TCP sockets,
// prints "ready" and does nothing until its input ends.
#include <sys/resource.h>

#include "loopback.h"

static volatile int left_turns, right_turns;

// Each bit of `path` picks one of two calls, so each path is a stack of its own.
__attribute__((noipa)) static void *hold_block(int path)
{
    void *block;
    if (path <= 1) {
        block = malloc(64);
    } else if (path % 2 == 0) {
        left_turns++;
        block = hold_block(path / 2);
        left_turns--;
    } else {
        right_turns++;
        block = hold_block(path / 2);
        right_turns--;
    }
    CHECK(block != NULL);
    return block;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    struct rlimit descriptors;
    CHECK(getrlimit(RLIMIT_NOFILE, &descriptors) == 0);
    descriptors.rlim_cur = descriptors.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &descriptors) == 0);

    int sites = atoi(argv[1]);
    void *volatile *blocks = calloc(sites, sizeof *blocks);
    CHECK(blocks != NULL);
    for (int i = 0; i < sites; i++)
        blocks[i] = hold_block(i + 1);

    int listener = loopback_listen(&(struct sockaddr_in){0}, 1);
    for (int pairs = atoi(argv[2]) / 2; pairs > 0; pairs--)
        loopback_connect(listener);

    CHECK(puts("ready") >= 0 && fflush(stdout) == 0);
    while (getchar() != EOF)
        continue;
    return 0;
}
