#include "commands/run/stopped.h"
#include "commands/run/witness_protocol.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum { GRACE_NS = 20 * 1000 * 1000, STOPPED_POLL_MS = 200 };

// Repeats until the launcher speaks, since the first wake-up may come before it has stopped.
static void wake_launcher_with(pid_t command, pid_t launcher)
{
    struct pollfd request = {.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&request, 1, STOPPED_POLL_MS) == 0)
        if (!pid_is_stopped(command) && pid_is_stopped(launcher))
            kill(launcher, SIGCONT);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    pid_t command = (pid_t)strtol(argv[1], NULL, 10);
    pid_t launcher = getppid();
    int command_handle = pidfd_open(command, 0);
    int request = 0;
    while (read(STDIN_FILENO, &request, sizeof request) == sizeof request) {
        if (request == WITNESS_WAKE_ME) {
            wake_launcher_with(command, launcher);
            continue;
        }
        pid_t sender = signal_take(request, signal_asks_to_end(request) ? GRACE_NS : 0);
        if (write(STDIN_FILENO, &sender, sizeof sender) < 0)
            break;
    }
    // PR_SET_PDEATHSIG does this too, but is forgotten when the command changes its user.
    pidfd_send_signal(command_handle, SIGKILL, NULL, 0);
    return EXIT_SUCCESS;
}
