// static_launcher exec|fork PROGRAM: runs PROGRAM once it has read a line, itself or in an orphan.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count < 3 || (strcmp(arguments[1], "fork") == 0 && fork() != 0))
        return 0;
    getchar();
    execv(arguments[2], arguments + 2);
    return 1;
}
