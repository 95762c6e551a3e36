#include "commands/run/child.h"

#include "cli/command.h"
#include "cli/output.h"
#include "ledger/control.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_PRIVATE_DESCRIPTOR = STDERR_FILENO + 1, SIGNAL_STATUS_BASE = 128 };

struct signal_state {
    sigset_t mask;
    struct sigaction child_action;
};

// Keeps our own descriptors off the standard numbers. The command finds them closed, as they were.
static void plug_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

static _Noreturn void await_release(int gate, char **command, const struct signal_state *given)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char recorder[CONTROL_MESSAGE_BYTES] = "";
    if (read(gate, recorder, sizeof recorder - 1) > 0) {
        setenv(CONTROL_VARIABLE, recorder, true);
        sigaction(SIGCHLD, &given->child_action, NULL);
        sigprocmask(SIG_SETMASK, &given->mask, NULL);
        execvp(*command, command);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_LAUNCHER_TROUBLE);
}

// A pipe that we held would not show its other end that the command has closed it.
static int keep_only_stderr_and(int gate)
{
    dup2(gate, FIRST_PRIVATE_DESCRIPTOR);
    fcntl(FIRST_PRIVATE_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    closefrom(FIRST_PRIVATE_DESCRIPTOR + 1);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    plug_closed_streams();
    return FIRST_PRIVATE_DESCRIPTOR;
}

bool child_fork(struct child *child, char **command, GError **error)
{
    plug_closed_streams();
    struct signal_state given;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &given.mask);
    // An ignored SIGCHLD would discard the command's status.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &given.child_action);

    int gate[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) < 0 ||
        (child->pid = fork()) < 0) {
        cli_fail(error, "cannot start %s: %s; check the limits on processes and descriptors",
                 *command, g_strerror(errno));
        return false;
    }
    if (child->pid == 0) {
        close(gate[0]);
        await_release(gate[1], command, &given);
    }
    child->gate = keep_only_stderr_and(gate[0]);
    return true;
}

int child_release(struct child *child, const char *recorder)
{
    int cause = 0;
    if (send(child->gate, recorder, strlen(recorder) + 1, MSG_NOSIGNAL) > 0)
        recv(child->gate, &cause, sizeof cause, 0);
    close(child->gate);
    return cause;
}

void child_abandon(struct child *child)
{
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    close(child->gate);
}

int child_mirror_end(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    int fatal = WTERMSIG(wait_status);
    prctl(PR_SET_DUMPABLE, 0); // Our core would replace the command's.
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, fatal);
    signal(fatal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(fatal);
    return SIGNAL_STATUS_BASE + fatal; // PID 1 is immune to its own signals.
}
