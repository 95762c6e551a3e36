// Allocates below alloca, variable-length and over-aligned frames whose sizes change on every
// pass, so that one return address never implies one frame size. The deepest call leaks once.
#include <alloca.h>

#include "host.h"

static void with_alloca(int depth, size_t size, int leak);

__attribute__((noinline)) static void with_aligned_vla(int depth, size_t size, int leak)
{
    _Alignas(128) volatile char aligned[128];
    volatile char variable[size];
    aligned[0] = variable[size - 1] = 'v';
    if (depth > 0)
        with_alloca(depth - 1, size + 24, leak);
    else if (leak)
        planted_leak();
    churn(2);
    CHECK(aligned[0] == 'v' && variable[size - 1] == 'v');
}

__attribute__((noinline)) static void with_alloca(int depth, size_t size, int leak)
{
    volatile char *bytes = alloca(size);
    bytes[0] = bytes[size - 1] = 'a';
    with_aligned_vla(depth, size + 40, leak);
    CHECK(bytes[0] == 'a' && bytes[size - 1] == 'a');
}

int main(void)
{
    for (int pass = 1; pass <= 100; pass++)
        with_alloca(5, 1 + pass * 977 % 20000, pass == 100);
    puts("ok");
    return 0;
}
