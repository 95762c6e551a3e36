// short_children COUNT [PROGRAM]: forks children one by one, which exit or run PROGRAM.
#include "host.h"

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    for (int left = atoi(argv[1]); left > 0; left--) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            CHECK(argc == 2 || execv(argv[2], argv + 2) == 0);
            _exit(0);
        }
        expect_success(child);
    }
    return 0;
}
