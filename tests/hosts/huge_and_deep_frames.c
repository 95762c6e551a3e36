// Allocates below a frame of 2 MiB and at every level of a deep recursion, then leaks at the
// bottom.
#include "host.h"

__attribute__((noinline)) static void descend(int depth)
{
    churn(2);
    if (depth > 0)
        descend(depth - 1);
    else
        planted_leak();
    __asm__ volatile(""); // Keeps the call from becoming a jump.
}

int main(void)
{
    volatile char large[2 << 20];
    large[0] = 1;
    churn(100);
    descend(20000);
    CHECK(large[0] == 1);
    puts("ok");
    return 0;
}
