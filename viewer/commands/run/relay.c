#include "commands/run/relay.h"

#include "cli/output.h"
#include "cli/tree.h"
#include "commands/run/stopped.h"
#include "commands/run/witness_protocol.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WITNESS_PATIENCE_MS = 250 };

bool relay_start(struct relay *relay, pid_t command, GError **error)
{
    g_autofree char *path = tree_find("lib/tenure/signal-witness", error);
    if (!path)
        return false;
    int ends[2];
    int cause = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? errno : 0;
    if (!cause) {
        *relay = (struct relay){.command = command, .socket = ends[0]};
        g_autofree char *pid = g_strdup_printf("%d", command);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        posix_spawn_file_actions_addclosefrom_np(&actions, STDIN_FILENO + 1);
        cause = posix_spawn(&relay->witness, path, &actions, NULL,
                            (char *[]){"signal-witness", pid, NULL}, (char *[]){NULL});
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
    }
    if (cause)
        cli_fail(error, "cannot start %s: %s; check the limits on processes and descriptors", path,
                 g_strerror(cause));
    return !cause;
}

void relay_stop(struct relay *relay)
{
    if (relay->witness) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    close(relay->socket);
}

static bool tell_witness(const struct relay *relay, int request)
{
    return relay->witness && send(relay->socket, &request, sizeof request, MSG_NOSIGNAL) > 0;
}

static bool witness_got_it_too(const struct relay *relay, const siginfo_t *info)
{
    if (!tell_witness(relay, info->si_signo))
        return false;
    // A SIGSTOP to the group may have been followed by a SIGCONT to us alone.
    struct pollfd answer = {.fd = relay->socket, .events = POLLIN};
    while (poll(&answer, 1, WITNESS_PATIENCE_MS) == 0)
        if (pid_is_stopped(relay->witness))
            kill(relay->witness, SIGCONT);
    pid_t sender = WITNESS_SAW_NOTHING;
    return recv(relay->socket, &sender, sizeof sender, 0) > 0 && sender == info->si_pid;
}

static void pass_on(const struct relay *relay, const siginfo_t *info)
{
    bool reached_command = witness_got_it_too(relay, info) && getpgid(relay->command) == getpgrp();
    // Many programs give up a tidy shutdown at a second request, so merge ours with the group's.
    if (reached_command && signal_asks_to_end(info->si_signo) &&
        signal_take(info->si_signo, 0) != WITNESS_SAW_NOTHING)
        witness_got_it_too(relay, info);
    // What the command sends to its parent must not come back to it.
    bool from_within = info->si_code <= SI_USER && info->si_pid &&
                       (info->si_pid == relay->command || info->si_pid == relay->witness);
    if (reached_command || from_within)
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(relay->command, info->si_signo, info->si_value);
    else
        kill(relay->command, info->si_signo);
}

// The shell sees the job stop when the command does, and for the same reason.
static void stop_like_command(const struct relay *relay, int signal_number)
{
    sigset_t only;
    sigpending(&only);
    if (sigismember(&only, SIGCONT) || !tell_witness(relay, WITNESS_WAKE_ME))
        return;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

// True once the command has ended.
static bool reap(struct relay *relay, int *status)
{
    pid_t pid = 0;
    while ((pid = waitpid(-1, status, WNOHANG | WUNTRACED)) > 0) {
        if (pid == relay->command && !WIFSTOPPED(*status))
            return true;
        if (pid == relay->command)
            stop_like_command(relay, WSTOPSIG(*status));
        else if (pid == relay->witness && !WIFSTOPPED(*status))
            relay->witness = 0;
    }
    return false;
}

int relay_until_end(struct relay *relay)
{
    sigset_t all;
    sigfillset(&all);
    for (;;) {
        siginfo_t info;
        int status = 0;
        if (sigwaitinfo(&all, &info) < 0)
            continue;
        if (info.si_signo != SIGCHLD || info.si_code <= SI_USER)
            pass_on(relay, &info);
        if (info.si_signo == SIGCHLD && reap(relay, &status))
            return status;
    }
}
