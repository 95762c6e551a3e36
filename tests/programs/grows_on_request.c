// For each line of input, leaks that many blocks of 1,000 bytes and prints "done".
#include "host.h"

__attribute__((noipa)) static void lose_block(void)
{
    void *volatile block = malloc(1000);
    CHECK(block != NULL);
    block = NULL;
}

int main(void)
{
    for (char line[32]; fgets(line, sizeof line, stdin);) {
#pragma GCC unroll 1 // One call, so one stack.
        for (int count = atoi(line); count > 0; count--)
            lose_block();
        CHECK(puts("done") >= 0 && fflush(stdout) == 0);
    }
    return 0;
}
