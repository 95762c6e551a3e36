// Loses a block and replaces one of 64 others in each round, until there is input. Prints how many
// rounds there were.
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { KEPT = 64 };

static void *volatile sink;
static void *volatile kept[KEPT];

__attribute__((noinline)) static void leak_block(void)
{
    sink = malloc(100);
    sink = NULL;
}

__attribute__((noinline)) static void renew_block(long round)
{
    free(kept[round % KEPT]);
    kept[round % KEPT] = malloc(200);
}

__attribute__((noinline)) static void open_file(void)
{
    if (open("/dev/null", O_RDONLY) < 0)
        abort();
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        open_file();
    dprintf(1, "pid %d\n", getpid());
    long rounds = 0;
    for (; rounds < KEPT || poll(&(struct pollfd){.events = POLLIN}, 1, 1) == 0; rounds++) {
        leak_block();
        renew_block(rounds);
    }
    dprintf(1, "%ld\n", rounds);
    return 0;
}
