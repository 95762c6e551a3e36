// Calls daemon(), whose parent is gone before the child has run. The child leaks, then says "ok"
// to the process that was waiting for it.
#include "host.h"

int main(void)
{
    int done[2];
    CHECK(pipe(done) == 0);
    pid_t starter = fork();
    if (starter == 0) {
        CHECK(daemon(0, 0) == 0);
        planted_leak();
        CHECK(write(done[1], "ok", 3) == 3);
        _exit(0);
    }
    char text[3];
    CHECK(close(done[1]) == 0 && read(done[0], text, 3) == 3 && read(done[0], text, 1) == 0);
    expect_success(starter);
    puts(text);
    return 0;
}
