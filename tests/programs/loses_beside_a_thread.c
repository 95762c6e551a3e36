// Loses two blocks of 64 bytes, and exits at the end of its input while another thread sleeps.
#include "host.h"

#include <pthread.h>

static void *volatile last_block;

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

__attribute__((noipa)) static void lose_block(void)
{
    last_block = malloc(64);
    last_block = NULL;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, sleep_on, NULL) == 0);
    lose_block();
    lose_block();
    dprintf(STDOUT_FILENO, "done\n");
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    return 0;
}
