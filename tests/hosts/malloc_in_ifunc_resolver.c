// Allocates and opens a file while the loader is still relocating it.
#include <fcntl.h>

#include "host.h"

static int answer(void)
{
    return 42;
}

__attribute__((used)) static __typeof__(&answer) resolve(void)
{
    churn(3);
    CHECK(close(open("/dev/null", O_RDONLY)) == 0);
    return answer;
}

static int resolved(void) __attribute__((ifunc("resolve")));

int main(void)
{
    CHECK(resolved() == 42);
    planted_leak();
    puts("ok");
    return 0;
}
