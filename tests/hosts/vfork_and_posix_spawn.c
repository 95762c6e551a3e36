// Starts helpers with vfork, posix_spawn and popen. The vfork children rearrange descriptors
// while sharing the parent's memory, and half of them fail to exec. The parent then leaks.
#include <spawn.h>
#include <string.h>

#include "host.h"

static char *const echo[] = {"sh", "-c", "printf hi", NULL};

static void expect_greeting(int fd)
{
    char text[8];
    CHECK(read(fd, text, sizeof text) == 2 && memcmp(text, "hi", 2) == 0);
}

__attribute__((noinline)) static pid_t start_with_vfork(const char *path, int output)
{
    pid_t child = vfork();
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        for (int fd = 3; fd < 1024; fd++)
            close(fd);
        execv(path, echo);
        _exit(127);
    }
    CHECK(child > 0);
    return child;
}

int main(void)
{
    int channel[2];
    CHECK(pipe(channel) == 0);
    posix_spawn_file_actions_t actions;
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_adddup2(&actions, channel[1], STDOUT_FILENO) == 0);

    for (int i = 0; i < 4; i++) {
        CHECK(exit_code(start_with_vfork("/bin/sh", channel[1])) == 0);
        expect_greeting(channel[0]);
        CHECK(exit_code(start_with_vfork("/dev/null/missing", channel[1])) == 127);

        pid_t child;
        CHECK(posix_spawn(&child, "/bin/sh", &actions, NULL, echo, environ) == 0);
        CHECK(exit_code(child) == 0);
        expect_greeting(channel[0]);

        FILE *stream = popen("printf hi", "r");
        CHECK(stream != NULL);
        expect_greeting(fileno(stream));
        CHECK(pclose(stream) == 0);
    }

    posix_spawn_file_actions_destroy(&actions);
    CHECK(close(channel[0]) == 0 && close(channel[1]) == 0);
    planted_leak();
    puts("ok");
    return 0;
}
