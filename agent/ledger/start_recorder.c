// Starts the recorder so that the starter, which may be the monitored program, cannot tell.
// The children are bare clones of that program, so they make raw system calls only.
#include "ledger/control.h"
#include "ledger/raw_syscall.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPLY_DESCRIPTOR = 3, REPLY_TIMEOUT_MS = 15000 };

static void close_from(long first)
{
    if (raw_syscall(SYS_close_range, first, ~0U) == 0)
        return;
    struct rlimit limit = {0};
    raw_syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit);
    for (rlim_t descriptor = first; descriptor < limit.rlim_cur; descriptor++)
        raw_syscall(SYS_close, descriptor);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void become_recorder(char *const arguments[], char *const environment[])
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    // The program's libraries and its allocator's settings are not the recorder's.
    char *kept[count + 1];
    char **next = kept;
    for (size_t i = 0; i < count; i++)
        if (!starts_with(environment[i], "LD_") && !starts_with(environment[i], "MALLOC_") &&
            !starts_with(environment[i], "GLIBC_TUNABLES=") &&
            !starts_with(environment[i], CONTROL_VARIABLE "="))
            *next++ = environment[i];
    *next = NULL;
    raw_restore_signals(0);
    raw_syscall(SYS_execve, arguments[0], arguments, kept);
}

// An orphan of PID 1 would come back to it as a child, so there this process stays as the parent.
static _Noreturn void act_as_parent(char *const arguments[], char *const environment[], int reply,
                                    bool stay)
{
    raw_syscall(SYS_setsid);
    raw_syscall(SYS_dup3, reply, REPLY_DESCRIPTOR, 0); // It may be there already.
    raw_syscall(SYS_fcntl, REPLY_DESCRIPTOR, F_SETFD, 0);
    close_from(REPLY_DESCRIPTOR + 1);
    for (int stream = 0; stream < REPLY_DESCRIPTOR; stream++) {
        raw_syscall(SYS_close, stream);
        raw_syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    long recorder = raw_syscall(SYS_clone, SIGCHLD);
    if (recorder == 0)
        become_recorder(arguments, environment);
    close_from(0);
    if (stay && recorder > 0) {
        raw_syscall(SYS_prctl, PR_SET_NAME, CONTROL_KEEPER_NAME);
        raw_syscall(SYS_wait4, recorder);
        raw_syscall(SYS_ppoll); // For ever, since PID 1 would be told of its end.
    }
    for (;;)
        raw_syscall(SYS_exit_group, 0);
}

static void spawn(char *const arguments[], char *const environment[], int reply)
{
    bool is_init = raw_syscall(SYS_getpid) == 1;
    int is_subreaper = 0;
    raw_syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    raw_syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 0);
    unsigned long mask = raw_block_signals();
    // With no exit signal, it raises no SIGCHLD and plain wait() ignores it.
    long parent = raw_syscall(SYS_clone, 0);
    if (parent == 0)
        act_as_parent(arguments, environment, reply, is_init);
    if (parent > 0 && !is_init)
        raw_syscall(SYS_wait4, parent, NULL, __WCLONE);
    raw_restore_signals(mask);
    raw_syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, is_subreaper);
}

static bool take_result(char *reply, const char *word)
{
    if (!starts_with(reply, word))
        return false;
    memmove(reply, reply + strlen(word), strlen(reply) - strlen(word) + 1);
    reply[strcspn(reply, "\n")] = '\0';
    return true;
}

bool control_start_recorder(const char *library, const char *program, pid_t pid,
                            char *const environment[], char *reply, size_t reply_bytes)
{
    const char *slash = strrchr(library, '/');
    char path[PATH_MAX];
    char pid_text[16];
    snprintf(path, sizeof path, "%.*stenure/tenure-recorder",
             slash ? (int)(slash + 1 - library) : 0, library);
    snprintf(pid_text, sizeof pid_text, "%d", (int)pid);

    int ends[2] = {-1, -1};
    long received = 0;
    if (raw_syscall(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        spawn((char *const[]){path, (char *)program, pid_text, NULL}, environment, ends[1]);
        raw_syscall(SYS_close, ends[1]);
        struct pollfd wanted = {.fd = ends[0], .events = POLLIN};
        if (arch_poll(&wanted, 1, REPLY_TIMEOUT_MS) == 1)
            received = raw_syscall(SYS_read, ends[0], reply, reply_bytes - 1);
        raw_syscall(SYS_close, ends[0]);
    }
    reply[received > 0 ? received : 0] = '\0';
    if (take_result(reply, "ok "))
        return true;
    if (!take_result(reply, "error "))
        snprintf(reply, reply_bytes,
                 "cannot start %s: check that it is installed and that limits on processes and "
                 "descriptors leave room for it",
                 path);
    return false;
}
