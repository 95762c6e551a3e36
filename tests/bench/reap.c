// reap FILE COMMAND...: runs COMMAND, waits for it and for every process that it leaves behind,
// and exits as COMMAND did. It writes to FILE the CPU seconds of them all, the seconds that COMMAND
// took, and the peak resident KiB of the largest.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

#include "host.h"

static double seconds(struct timeval time)
{
    return time.tv_sec + time.tv_usec / 1e6;
}

static double now_s(void)
{
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    double started_s = now_s();
    pid_t command = fork();
    CHECK(command >= 0);
    if (command == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(127);
    }

    int status, result = 0;
    double wall_s = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, __WALL)) > 0;) {
        if (ended != command)
            continue;
        wall_s = now_s() - started_s;
        result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }

    struct rusage usage;
    CHECK(getrusage(RUSAGE_CHILDREN, &usage) == 0);
    FILE *out = fopen(argv[1], "w");
    CHECK(out != NULL);
    fprintf(out, "%f %f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), wall_s,
            usage.ru_maxrss);
    CHECK(fclose(out) == 0);
    return result;
}
