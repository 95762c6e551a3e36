// Runs a copy of itself as a pipeline stage that closes its stdout and stderr but stays alive.
// The reader must see end-of-file at once, so nobody else may hold the pipe. The reader leaks.
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "host.h"

static int run_stage(void)
{
    churn(1000);
    CHECK(write(STDOUT_FILENO, "data", 4) == 4);
    CHECK(close(STDOUT_FILENO) == 0 && close(STDERR_FILENO) == 0);
    char byte;
    return read(STDIN_FILENO, &byte, 1) == 0 ? 0 : 1;
}

static ssize_t read_soon(int fd, char *buffer, size_t size)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    CHECK(poll(&wanted, 1, 5000) == 1);
    return read(fd, buffer, size);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--stage") == 0)
        return run_stage();

    int input[2], output[2];
    CHECK(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    pid_t stage = fork();
    CHECK(stage >= 0);
    if (stage == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        execl("/proc/self/exe", argv[0], "--stage", (char *)NULL);
        _exit(127);
    }
    CHECK(close(input[0]) == 0 && close(output[1]) == 0);

    char text[64];
    CHECK(read_soon(output[0], text, sizeof text) == 4 && memcmp(text, "data", 4) == 0);
    CHECK(read_soon(output[0], text, sizeof text) == 0);
    CHECK(close(input[1]) == 0 && close(output[0]) == 0);
    expect_success(stage);

    planted_leak();
    puts("ok");
    return 0;
}
