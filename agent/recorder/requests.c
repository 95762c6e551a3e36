#include "recorder/requests.h"

#include "recorder/admission.h"
#include "recorder/children.h"
#include "recorder/probes/probes.h"
#include "recorder/scan/scans.h"
#include "recorder/store/store.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/random.h>

enum { MAX_SILENT_CLIENTS = 256, ACCEPTS_AT_ONCE = 1024, BACKLOG = 65535 };

struct client {
    GList link;
    struct recorder *recorder;
    int connection;
    struct ucred peer;
    guint watch;
};

void request_reply(int connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    send(connection, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void handle_hello(struct recorder *recorder, struct request *request)
{
    const char *refusal = admit(recorder, request);
    if (!refusal)
        return;
    request_reply(request->connection, "error %s", refusal);
    if (recorder->address_file)
        g_printerr("tenure: process %d is not monitored: %s\n", request->header.pid, refusal);
    else if (recorder->processes->len > 0)
        process_warn(recorder->processes->pdata[0], true, "Process %d was not monitored: %s",
                     request->peer.pid, refusal);
}

// PID 1 takes the recorder with it. It is let go when it retires, after its end is committed.
static void let_exit(struct process *process)
{
    // This is the last chance to see its sockets and its limits.
    if (!probes_at_exit(process) && !process->being_observed &&
        (process->tick > 0 || !process->forked))
        process_observe_parting(process);
    if (process->pid != 1) {
        reader_release_exit(process->reader);
        return;
    }
    int exit_code = reader_status(process->reader).exit_code;
    process_end(process, (struct outcome){PROCESS_EXITED, exit_code, -1, 0});
    process->recorder->tree_is_ending = process->recorder->observe_everything = true;
    rounds_request(process->recorder, 0);
}

static void handle_exiting(struct recorder *recorder, struct request *request)
{
    for (guint i = 0; i < recorder->processes->len; i++) {
        struct process *process = recorder->processes->pdata[i];
        if (process->pid == request->peer.pid && process_is_running(process))
            scans_at_exit(process, let_exit);
    }
}

static void handle_ended(struct recorder *recorder, struct request *request)
{
    pid_t pid = request->header.pid;
    rounds_notice_ends(recorder);
    if (pid == recorder->command && !recorder->command_registered)
        admit_unmonitored(recorder, pid, request->bytes + sizeof request->header,
                          request->header.status);
    children_note_status(recorder, pid, request->header.status);
    recorder->command_registered = true;
    recorder->launcher = 0;
    if (request->peer.pid == 1)
        recorder->tree_is_ending = recorder->observe_everything = true;
    rounds_reply_when_stored(recorder, g_steal_fd(&request->connection), true);
}

static void handle_recording(struct recorder *recorder, struct request *request)
{
    request_reply(request->connection, "ok %s", recorder->store->path);
}

static void handle_observe(struct recorder *recorder, struct request *request)
{
    rounds_reply_when_stored(recorder, g_steal_fd(&request->connection), false);
}

static const struct handler {
    void (*handle)(struct recorder *recorder, struct request *request);
    bool from_agent; // It must show the token. Others must be the recorder's user, or root.
} handlers[] = {
    [REQUEST_HELLO] = {handle_hello, .from_agent = true},
    [REQUEST_EXITING] = {handle_exiting, .from_agent = true},
    [REQUEST_ENDED] = {handle_ended},
    [REQUEST_RECORDING] = {handle_recording},
    [REQUEST_OBSERVE] = {handle_observe},
    [REQUEST_SCAN] = {scans_handle_request},
};

static bool is_trusted(const struct ucred *peer)
{
    return peer->uid == 0 || peer->uid == geteuid();
}

static bool shows_token(const struct recorder *recorder, const struct request *request)
{
    unsigned difference = 0; // In constant time.
    for (size_t i = 0; i < CONTROL_TOKEN_BYTES; i++)
        difference |= request->header.token[i] ^ recorder->address.token[i];
    return difference == 0;
}

static void dispatch(struct recorder *recorder, struct request *request)
{
    uint32_t type = request->header.type;
    const struct handler *handler = &handlers[type < G_N_ELEMENTS(handlers) ? type : 0];
    if (request->length < sizeof request->header || request->header.version != CONTROL_VERSION ||
        !handler->handle)
        request_reply(request->connection, "error the recorder is from another version of tenure");
    else if (handler->from_agent ? shows_token(recorder, request) : is_trusted(&request->peer))
        handler->handle(recorder, request);
    else
        request_reply(request->connection,
                      "error the recorder belongs to user %u; run as that user", geteuid());
}

// False if nothing has arrived yet.
static bool receive(struct request *request)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof request->descriptors)];
    struct iovec buffer = {request->bytes, CONTROL_MESSAGE_BYTES};
    struct msghdr message = {.msg_iov = &buffer,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    memset(request->descriptors, -1, sizeof request->descriptors);
    ssize_t length = recvmsg(request->connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length < 0)
        return errno != EAGAIN;
    request->length = length;
    struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    if (part && part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
        memcpy(request->descriptors, CMSG_DATA(part), part->cmsg_len - CMSG_LEN(0));
    return true;
}

static void forget_client(struct client *client)
{
    g_queue_unlink(&client->recorder->clients, &client->link);
    g_clear_handle_id(&client->watch, g_source_remove);
    g_free(client);
}

static bool serve_client(struct client *client)
{
    struct recorder *recorder = client->recorder;
    struct request request = {.connection = client->connection, .peer = client->peer};
    if (!receive(&request))
        return false;
    forget_client(client);
    if (request.length > 0)
        dispatch(recorder, &request);
    for (size_t i = 0; i < HELLO_DESCRIPTOR_COUNT; i++)
        if (request.descriptors[i] >= 0)
            close(request.descriptors[i]);
    if (request.connection >= 0)
        close(request.connection);
    return true;
}

static gboolean on_readable(int socket G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            void *recorder)
{
    requests_serve(recorder);
    return G_SOURCE_CONTINUE;
}

// Idle connections must not use up the descriptors. Those of other users go first.
static void evict_client(struct recorder *recorder)
{
    GList *link = recorder->clients.head;
    while (link && is_trusted(&((struct client *)link->data)->peer))
        link = link->next;
    struct client *client = link ? link->data : g_queue_peek_head(&recorder->clients);
    close(client->connection);
    forget_client(client);
}

static void serve_waiting_clients(struct recorder *recorder)
{
    for (GList *link = recorder->clients.head, *next = NULL; link; link = next) {
        next = link->next;
        serve_client(link->data);
    }
}

// Requests are served in the order of their connections, so that the images of a pid stay in order.
void requests_serve(struct recorder *recorder)
{
    serve_waiting_clients(recorder);
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int connection = accept4(recorder->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (connection < 0 && errno != EAGAIN)
            g_usleep(10000); // Out of descriptors, and the listener stays readable.
        if (connection < 0)
            return;
        serve_waiting_clients(recorder);
        if (recorder->clients.length == MAX_SILENT_CLIENTS)
            evict_client(recorder);
        struct client *client = g_new0(struct client, 1);
        *client = (struct client){{client}, recorder, connection, {.uid = (uid_t)-1}};
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &client->peer,
                   &(socklen_t){sizeof client->peer});
        g_queue_push_tail_link(&recorder->clients, &client->link);
        if (!serve_client(client))
            client->watch = g_unix_fd_add(connection, G_IO_IN, on_readable, recorder);
    }
}

bool requests_listen(struct recorder *recorder, const struct control_address *wanted,
                     GError **error)
{
    uint64_t random[3];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return fail_with(error, "cannot get random numbers: %s", g_strerror(errno));
    struct control_address *address = &recorder->address;
    char token[CONTROL_TOKEN_BYTES + 1];
    g_snprintf(token, sizeof token, "%016lx%016lx", random[0], random[1]);
    memcpy(address->token, token, sizeof address->token);
    g_snprintf(address->name, sizeof address->name, "%d.%016lx", getpid(), random[2]);
    address->user = geteuid();
    if (wanted)
        *address = *wanted;

    struct sockaddr_un name;
    socklen_t length = control_socket_address(address->name, &name);
    recorder->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (recorder->listener < 0 || bind(recorder->listener, (struct sockaddr *)&name, length) != 0 ||
        listen(recorder->listener, BACKLOG) != 0)
        return fail_with(error, "cannot listen on a Unix socket: %s", g_strerror(errno));
    g_unix_fd_add(recorder->listener, G_IO_IN, on_readable, recorder);
    return true;
}
