// Moves to another folder and execs with no variable but LD_PRELOAD.
#include <string.h>

#include "host.h"

int main(int argc, char **argv)
{
    if (argc > 1) {
        planted_leak();
        puts("ok");
        return 0;
    }
    char *kept[2] = {NULL};
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0)
            kept[0] = *variable;
    CHECK(chdir("/") == 0);
    execve("/proc/self/exe", (char *[]){argv[0], "again", NULL}, kept);
    return 1;
}
