#include "recorder/store/notice.h"

#include "support/proc.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct notice {
    pid_t pid;
    char path[32];
    struct stat original;
    bool tried;
    bool given;
};

struct notice *notice_new(pid_t pid)
{
    struct notice *notice = g_new0(struct notice, 1);
    notice->pid = pid;
    g_snprintf(notice->path, sizeof notice->path, "/proc/%d/fd/2", proc_listed_pid(pid));
    notice->tried = stat(notice->path, &notice->original) != 0;
    return notice;
}

static bool is_original(const struct notice *notice, const struct stat *status)
{
    return status->st_dev == notice->original.st_dev && status->st_ino == notice->original.st_ino;
}

static int borrow_stderr(const struct notice *notice)
{
    struct stat status;
    if (stat(notice->path, &status) != 0 || !is_original(notice, &status))
        return -1;
    // A copy shares the file's position and works for the journal's socket, but needs more rights.
    g_auto(Descriptor) pidfd = (int)syscall(SYS_pidfd_open, notice->pid, 0);
    g_auto(Descriptor) stream = (int)syscall(SYS_pidfd_getfd, pidfd, STDERR_FILENO, 0);
    if (stream < 0)
        stream = open(notice->path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fstat(stream, &status) == 0 && is_original(notice, &status) ? g_steal_fd(&stream) : -1;
}

void notice_give(struct notice *notice, const char *sentence)
{
    if (notice->tried)
        return;
    notice->tried = true;
    g_auto(Descriptor) stream = borrow_stderr(notice);
    notice->given = stream >= 0 && poll(&(struct pollfd){stream, POLLOUT}, 1, 100) == 1 &&
                    dprintf(stream, "tenure: %s\n", sentence) > 0;
}

bool notice_was_given(const struct notice *notice)
{
    return notice->given;
}
