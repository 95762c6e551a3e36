// Leaks and leaves at once through _exit: no exit handler may run and no stdio buffer be flushed.
#include "host.h"

static void must_not_run(void)
{
    _exit(1);
}

int main(void)
{
    CHECK(atexit(must_not_run) == 0);
    printf("this stays in the buffer");
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    planted_leak();
    _exit(0);
}
