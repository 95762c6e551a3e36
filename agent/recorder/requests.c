#include "recorder/requests.h"

#include "recorder/admission.h"
#include "recorder/children.h"
#include "recorder/control/intake.h"
#include "recorder/detaching.h"
#include "recorder/lifecycle.h"
#include "recorder/probes/probes.h"
#include "recorder/scan/scans.h"
#include "recorder/scan/walks.h"
#include "recorder/store/store.h"
#include "recorder/stragglers.h"
#include "recorder/symbols/symboliser.h"
#include "support/proc.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

// PID 1 takes the recorder with it. It is let go when it retires, after its end is committed.
static void let_exit(struct process *process)
{
    process->waits_at_exit = false;
    holdings_fetch(process);
    // This is the last chance to see its sockets and its limits.
    if (!probes_at_exit(process) && !process->being_observed &&
        (process->tick > 0 || !process->forked))
        lifecycle_observe_parting(process);
    if (process->pid != 1) {
        reader_release_exit(process->reader);
        return;
    }
    int exit_code = reader_status(process->reader).exit_code;
    lifecycle_end(process, (struct outcome){PROCESS_EXITED, exit_code, -1, 0});
    recorder_of(process)->tree_is_ending = recorder_of(process)->observe_everything = true;
    run_wake(process->run, 0);
}

static void handle_exiting(struct recorder *recorder, struct request *request)
{
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        struct process *process = recorder->run.processes->pdata[i];
        if (process->pid != request->peer.pid || !process_is_running(process))
            continue;
        holdings_fetch(process);
        process->waits_at_exit = true;
        scans_at_exit(process, let_exit);
    }
}

static void handle_ended(struct recorder *recorder, struct request *request)
{
    pid_t pid = request->header.pid;
    rounds_notice_ends(recorder);
    if (pid == recorder->run.command && !recorder->command_registered) {
        admit_unmonitored(recorder, pid, request->bytes + sizeof request->header,
                          request->header.status);
        stragglers_note(recorder->stragglers, pid);
    }
    children_note_status(recorder, pid, request->header.status);
    recorder->command_registered = true;
    recorder->launcher = 0;
    if (request->peer.pid == 1)
        recorder->tree_is_ending = recorder->observe_everything = true;
    rounds_reply_when_stored(recorder, g_steal_fd(&request->connection), true);
}

// Whoever started the recorder asks first. An attach may then be a long time in gdb.
static void handle_recording(struct recorder *recorder, struct request *request)
{
    if (!recorder->command_registered && !recorder->launcher)
        recorder->launcher = proc_listed_pid(request->peer.pid);
    request_reply(request->connection, "ok %s", recorder->store->path);
}

static void handle_observe(struct recorder *recorder, struct request *request)
{
    rounds_reply_when_stored(recorder, g_steal_fd(&request->connection), false);
}

static void answer_scan(struct process *process, int connection, const GError *error)
{
    if (!error) {
        rounds_reply_when_stored(recorder_of(process), connection, false);
        return;
    }
    request_reply(connection, "error cannot scan process %d: %s", process->pid, error->message);
    close(connection);
}

// The walk's result is an answer by itself.
static void answer_walk(struct process *process, int connection, const GError *error)
{
    if (error)
        process_warn(process, false, "Its native heap could not be scanned: %s", error->message);
    answer_scan(process, connection, NULL);
}

struct scan_sequel {
    enum scan_mode mode;
    int connection;
};

static void scan_after_walk(struct process *process, bool walked, void *context)
{
    g_autofree struct scan_sequel *sequel = context;
    scans_request(process, sequel->mode, walked ? answer_walk : answer_scan, sequel->connection);
}

static void handle_scan(struct recorder *recorder, struct request *request)
{
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        struct process *process = recorder->run.processes->pdata[i];
        if (process->pid == request->header.pid && !lifecycle_check_end(process)) {
            bool pause = request->header.status;
            struct scan_sequel sequel = {pause ? SCAN_PAUSED : SCAN_CONCURRENT,
                                         g_steal_fd(&request->connection)};
            walks_request(process, pause ? WALK_ASKED_TO_FINISH : WALK_ASKED, scan_after_walk,
                          g_memdup2(&sequel, sizeof sequel));
            return;
        }
    }
    request_reply(request->connection, "error cannot scan process %d: it has ended",
                  request->header.pid);
}

static void handle_plan(struct recorder *recorder G_GNUC_UNUSED, struct request *request)
{
    symboliser_start_planner(request->connection);
}

static void handle_detach(struct recorder *recorder, struct request *request)
{
    if (detaching_request(recorder, request->header.pid))
        rounds_reply_when_stored(recorder, g_steal_fd(&request->connection), false);
    else
        request_reply(request->connection, "error it has ended, or has been detached already");
}

static const struct handler {
    void (*handle)(struct recorder *recorder, struct request *request);
    bool from_agent; // It must show the token. Others must be the recorder's user, or root.
} handlers[] = {
    [REQUEST_EXITING] = {handle_exiting, .from_agent = true},
    [REQUEST_ENDED] = {handle_ended},
    [REQUEST_RECORDING] = {handle_recording},
    [REQUEST_OBSERVE] = {handle_observe},
    [REQUEST_SCAN] = {handle_scan},
    [REQUEST_DETACH] = {handle_detach},
    [REQUEST_PLAN] = {handle_plan, .from_agent = true},
};

static void dispatch(void *context, struct request *request)
{
    struct recorder *recorder = context;
    admit_arrivals(recorder); // The request may be about a process that has only just registered.
    uint32_t type = request->header.type;
    const struct handler *handler = &handlers[type < G_N_ELEMENTS(handlers) ? type : 0];
    if (request->length < sizeof request->header || request->header.version != CONTROL_VERSION ||
        !handler->handle)
        request_reply(request->connection, "error the recorder is from another version of tenure");
    else if (handler->from_agent ? request_shows_token(request, &recorder->run.address)
                                 : peer_is_trusted(&request->peer))
        handler->handle(recorder, request);
    else
        request_reply(request->connection,
                      "error the recorder belongs to user %u; run as that user", geteuid());
}

void requests_serve(struct recorder *recorder)
{
    admit_arrivals(recorder);
    door_serve(recorder->door);
}

static gboolean on_arrival(void *recorder)
{
    admit_arrivals(recorder);
    return G_SOURCE_REMOVE;
}

bool requests_listen(struct recorder *recorder, const struct control_address *wanted,
                     GError **error)
{
    uint64_t random[3];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return fail_with(error, "cannot get random numbers: %s", g_strerror(errno));
    struct control_address *address = &recorder->run.address;
    char token[CONTROL_TOKEN_BYTES + 1];
    g_snprintf(token, sizeof token, "%016lx%016lx", random[0], random[1]);
    memcpy(address->token, token, sizeof address->token);
    g_snprintf(address->name, sizeof address->name, "%d.%016lx", getpid(), random[2]);
    address->user = geteuid();
    if (wanted)
        *address = *wanted;

    recorder->door = door_open(address->name, DOOR_REQUESTS, NULL, dispatch, recorder, error);
    if (recorder->door && !(recorder->intake = intake_open(address, on_arrival, recorder, error)))
        g_clear_pointer(&recorder->door, door_close);
    return recorder->door != NULL;
}
