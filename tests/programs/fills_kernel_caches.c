// Looks up as many absent files as its argument says, which leaves entries that the kernel charges
// to its cgroup but would reclaim before it killed. Then prints "done", and waits to be ended.
#include "host.h"

int main(int count, char **arguments)
{
    CHECK(count == 2);
    for (int left = atoi(arguments[1]); left > 0; left--) {
        char path[300];
        snprintf(path, sizeof path, "/usr/%d-%0240d", getpid(), left);
        CHECK(access(path, F_OK) != 0);
    }
    dprintf(STDOUT_FILENO, "done\n");
    pause();
}
