// reap FILE COMMAND...: runs COMMAND, waits for it and for every process that it leaves behind,
// and writes the CPU seconds of them all to FILE. Exits as COMMAND did.
#include <sys/prctl.h>
#include <sys/resource.h>

#include "host.h"

static double seconds(struct timeval time)
{
    return time.tv_sec + time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t command = fork();
    CHECK(command >= 0);
    if (command == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(127);
    }

    int status, result = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, __WALL)) > 0;)
        if (ended == command)
            result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);

    struct rusage usage;
    CHECK(getrusage(RUSAGE_CHILDREN, &usage) == 0);
    FILE *out = fopen(argv[1], "w");
    CHECK(out != NULL);
    fprintf(out, "%f\n", seconds(usage.ru_utime) + seconds(usage.ru_stime));
    CHECK(fclose(out) == 0);
    return result;
}
