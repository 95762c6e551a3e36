#include "recorder/control/door.h"

#include "recorder/process/shelf.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>

enum { MAX_SILENT_CLIENTS = 256, ACCEPTS_AT_ONCE = 1024, BACKLOG = 65535 };

struct door {
    GMutex lock;
    enum control_door which;
    int listener;
    GSource *watch;
    GQueue clients;
    GMainContext *loop;
    request_handler *handle;
    void *context;
};

struct client {
    GList link;
    int connection;
    struct ucred peer;
    GSource *watch;
};

void request_reply(int connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    send(connection, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void request_close_descriptors(struct request *request)
{
    descriptors_close(request->descriptors);
    if (request->connection >= 0)
        close(g_steal_fd(&request->connection));
}

bool request_shows_token(const struct request *request, const struct control_address *address)
{
    unsigned difference = 0; // In constant time.
    for (size_t i = 0; i < CONTROL_TOKEN_BYTES; i++)
        difference |= request->header.token[i] ^ address->token[i];
    return difference == 0;
}

bool peer_is_trusted(const struct ucred *peer)
{
    return peer->uid == 0 || peer->uid == geteuid();
}

static void forget_client(struct door *door, struct client *client)
{
    g_queue_unlink(&door->clients, &client->link);
    if (client->watch)
        g_source_destroy(client->watch);
    g_clear_pointer(&client->watch, g_source_unref);
    g_free(client);
}

// False if nothing has arrived yet.
static bool serve_client(struct door *door, struct client *client)
{
    struct request request = {.connection = client->connection, .peer = client->peer};
    ssize_t length = descriptors_receive(request.connection, request.bytes, CONTROL_MESSAGE_BYTES,
                                         request.descriptors);
    if (length < 0 && errno == EAGAIN)
        return false;
    forget_client(door, client);
    request.length = MAX(length, 0);
    if (request.length > 0)
        door->handle(door->context, &request);
    request_close_descriptors(&request);
    return true;
}

static gboolean on_readable(int socket G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            void *door)
{
    door_serve(door);
    return G_SOURCE_CONTINUE;
}

static GSource *watch(struct door *door, int socket)
{
    GSource *source = g_unix_fd_source_new(socket, G_IO_IN);
    g_source_set_callback(source, G_SOURCE_FUNC(on_readable), door, NULL);
    g_source_attach(source, door->loop);
    return source;
}

// Idle connections must not use up the descriptors. Those of other users go first.
static void evict_client(struct door *door)
{
    GList *link = door->clients.head;
    while (link && peer_is_trusted(&((struct client *)link->data)->peer))
        link = link->next;
    struct client *client = link ? link->data : g_queue_peek_head(&door->clients);
    close(client->connection);
    forget_client(door, client);
}

static void serve_waiting_clients(struct door *door)
{
    for (GList *link = door->clients.head, *next = NULL; link; link = next) {
        next = link->next;
        serve_client(door, link->data);
    }
}

static bool accept_client(struct door *door)
{
    int connection = accept4(door->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0 && errno != EAGAIN)
        g_usleep(10000); // Out of descriptors, and the listener stays readable.
    if (connection < 0)
        return false;
    serve_waiting_clients(door); // So that the images of a pid stay in order.
    if (door->clients.length == MAX_SILENT_CLIENTS)
        evict_client(door);
    struct client *client = g_new0(struct client, 1);
    *client = (struct client){{client}, connection, {.uid = (uid_t)-1}};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &client->peer,
               &(socklen_t){sizeof client->peer});
    g_queue_push_tail_link(&door->clients, &client->link);
    if (serve_client(door, client))
        return true;
    client->watch = watch(door, connection);
    if (door->which == DOOR_HELLOS)
        shutdown(connection, SHUT_WR);
    return true;
}

void door_serve(struct door *door)
{
    g_mutex_lock(&door->lock);
    serve_waiting_clients(door);
    for (int i = 0; i < ACCEPTS_AT_ONCE && accept_client(door); i++) {
    }
    g_mutex_unlock(&door->lock);
}

struct door *door_open(const char *name, enum control_door which, GMainContext *loop,
                       request_handler *handle, void *context, GError **error)
{
    struct sockaddr_un address;
    socklen_t length = control_socket_address(name, which, &address);
    g_auto(Descriptor) listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) != 0 ||
        listen(listener, which == DOOR_HELLOS ? CONTROL_HELLO_BACKLOG : BACKLOG) != 0) {
        fail_with(error, "cannot listen on a Unix socket: %s", g_strerror(errno));
        return NULL;
    }
    struct door *door = g_new(struct door, 1);
    *door = (struct door){.which = which,
                          .listener = g_steal_fd(&listener),
                          .loop = loop,
                          .handle = handle,
                          .context = context};
    door->watch = watch(door, door->listener);
    return door;
}

void door_close(struct door *door)
{
    g_source_destroy(door->watch);
    g_source_unref(door->watch);
    close(door->listener);
    g_free(door);
}
