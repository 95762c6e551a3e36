#include "commands/run/recorder.h"

#include "commands/run/stopped.h"
#include "support/client.h"
#include "support/proc.h"
#include "text/progress.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

// Naming the last stacks of a large program can take many seconds.
enum { POLL_MS = 100, STOPPED_POLLS = 3, DEAF_POLLS = 10, PATIENCE_MS = 30000 };

bool launched_recorder_start(struct launched_recorder *recorder, const char *library,
                             const char *program, pid_t pid, GError **error)
{
    if (!control_start_recorder(library, program, pid, environ, recorder->variable,
                                sizeof recorder->variable))
        return fail_with(error, "%s", recorder->variable);
    if (!control_parse_address(recorder->variable, &recorder->address))
        return fail_with(error, "the recorder is from another version of tenure; install it again");
    struct control_request request = {.type = REQUEST_RECORDING};
    recorder->recording = client_request(recorder->address.name, request, NULL, PATIENCE_MS, error);
    return recorder->recording != NULL;
}

static bool asked_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGQUIT);
}

// NULL once there is a reply.
static const char *await_reply(int connection, struct progress *progress)
{
    struct ucred recorder = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &recorder, &(socklen_t){sizeof recorder});
    struct pollfd reply = {.fd = connection, .events = POLLIN};
    for (int polls = 1, stopped = 0; poll(&reply, 1, POLL_MS) <= 0; polls++) {
        progress_update(progress, 0, 0);
        stopped = pid_is_stopped(recorder.pid) ? stopped + 1 : 0;
        if (stopped == STOPPED_POLLS)
            return "the recorder is stopped, and will record the end once it gets SIGCONT";
        // The signal that ended the command may still be pending here.
        if (polls * POLL_MS > PATIENCE_MS || (polls > DEAF_POLLS && asked_to_end()))
            return "the recorder is still at work; the recording will be complete when it ends";
    }
    return NULL;
}

bool launched_recorder_finish(const struct launched_recorder *recorder, const char *path, pid_t pid,
                              int wait_status, GError **error)
{
    struct control_request request = {.type = REQUEST_ENDED, .pid = pid, .status = wait_status};
    memcpy(request.token, recorder->address.token, sizeof request.token);
    g_auto(Descriptor) connection = client_send(recorder->address.name, request, path, error);
    if (connection < 0)
        return false;
    struct progress progress = progress_start("Recording the final state");
    const char *delay = await_reply(connection, &progress);
    progress_finish(&progress);
    if (delay)
        return fail_with(error, "%s", delay);
    g_autofree char *result = client_read_reply(connection, 0, error);
    return result != NULL;
}
