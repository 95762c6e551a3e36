// Daemonises with two forks, closes every descriptor in a loop and reuses the low numbers.
// The daemon leaks; the launcher adopts it only to collect its exit status.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "host.h"

static void run_daemon(void)
{
    alarm(10);
    CHECK(chdir("/") == 0);
    long limit = sysconf(_SC_OPEN_MAX);
    for (long fd = 0; fd < limit && fd < 65536; fd++)
        close(fd);
    for (int fd = 0; fd < 3; fd++)
        CHECK(open("/dev/null", O_RDWR) == fd);
    for (int fd = 3; fd < 32; fd++)
        CHECK(memfd_create("state", 0) == fd);

    churn(5000);
    planted_leak();

    for (int fd = 3; fd < 32; fd++) {
        struct stat info;
        CHECK(fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 0);
    }
    exit(0);
}

int main(void)
{
    pid_t *daemon_pid =
        mmap(NULL, sizeof *daemon_pid, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(daemon_pid != MAP_FAILED);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

    pid_t middle = fork();
    CHECK(middle >= 0);
    if (middle == 0) {
        CHECK(setsid() > 0);
        pid_t pid = fork();
        CHECK(pid >= 0);
        if (pid == 0)
            run_daemon();
        *daemon_pid = pid;
        _exit(0);
    }
    expect_success(middle);
    expect_success(*daemon_pid);
    CHECK(munmap(daemon_pid, sizeof *daemon_pid) == 0);
    puts("ok");
    return 0;
}
