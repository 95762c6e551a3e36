#include "support/client.h"

#include "support/proc.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

char *client_read_reply(int connection, int timeout_ms, GError **error)
{
    struct pollfd waiting = {connection, POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&waiting, 1, timeout_ms)) <= 0) {
        fail_with(error, "the recorder did not answer within %g s; it may be stopped",
                  timeout_ms / 1e3);
        return NULL;
    }
    char reply[CONTROL_MESSAGE_BYTES + 1] = "";
    if (recv(connection, reply, CONTROL_MESSAGE_BYTES, 0) <= 0)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "the recorder ended without answering");
    else if (g_str_has_prefix(reply, "ok"))
        return g_strdup(reply + 2 + (reply[2] == ' '));
    else
        fail_with(error, "%s",
                  g_str_has_prefix(reply, "error ") ? reply + strlen("error ") : reply);
    return NULL;
}

int client_send(const char *name, struct control_request request, const char *text, GError **error)
{
    request.version = CONTROL_VERSION;
    struct iovec parts[] = {{&request, sizeof request},
                            {(char *)text, text ? strlen(text) + 1 : 0}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)};
    g_auto(Descriptor) connection = control_connect(name);
    if (connection >= 0 && sendmsg(connection, &message, MSG_NOSIGNAL) >= 0)
        return g_steal_fd(&connection);
    if (errno == ECONNREFUSED || errno == EPIPE || errno == ECONNRESET)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "the recorder is no longer running");
    else
        fail_with(error, "cannot reach the recorder: %s", g_strerror(errno));
    return -1;
}

char *client_request(const char *name, struct control_request request, const char *text,
                     int timeout_ms, GError **error)
{
    g_auto(Descriptor) connection = client_send(name, request, text, error);
    return connection < 0 ? NULL : client_read_reply(connection, timeout_ms, error);
}

bool client_recorder_alive(const char *name)
{
    g_auto(Descriptor) connection = control_connect(name);
    return connection >= 0 || errno == EAGAIN;
}

GStrv client_list_recorders(void)
{
    enum { ACCEPTING = 0x10000 };
    static const char prefix[] = " @" CONTROL_SOCKET_PREFIX;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autofree char *table = proc_read("/proc/net/unix");
    char *rest = table;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *path = strstr(line, prefix);
        if (path && (strtoul(proc_skip_fields(line, 3), NULL, 16) & ACCEPTING))
            g_strv_builder_add(names, path + strlen(prefix));
    }
    return g_strv_builder_end(names);
}
