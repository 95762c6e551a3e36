#include "recorder/tally/labels.h"

#include <arpa/inet.h>
#include <glib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

bool socket_of_row(const struct ledger_row *row, struct ledger_socket_label *socket)
{
    *socket = (struct ledger_socket_label){0};
    if (row->label_format != LABEL_SOCKET || row->label_bytes == 0)
        return false;
    memcpy(socket, row->label, MIN(row->label_bytes, sizeof *socket));
    socket->address_bytes = MIN(socket->address_bytes, sizeof socket->address);
    return true;
}

static char *internet_label(const struct ledger_socket_label *socket)
{
    unsigned type = socket->type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    const char *protocol = type == SOCK_STREAM ? "tcp" : type == SOCK_DGRAM ? "udp" : "ip";
    union {
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address;
    memcpy(&address, socket->address, sizeof address);
    char text[INET6_ADDRSTRLEN];
    unsigned port = ntohs(address.four.sin_port);
    if (socket->address_bytes >= sizeof address.four && address.four.sin_family == AF_INET)
        inet_ntop(AF_INET, &address.four.sin_addr, text, sizeof text);
    else if (socket->address_bytes < offsetof(struct sockaddr_in6, sin6_scope_id) ||
             address.six.sin6_family != AF_INET6)
        return g_strdup(protocol);
    else if (IN6_IS_ADDR_V4MAPPED(&address.six.sin6_addr))
        inet_ntop(AF_INET, &address.six.sin6_addr.s6_addr[12], text, sizeof text);
    else
        return g_strdup_printf("%s [%s]:%u", protocol,
                               inet_ntop(AF_INET6, &address.six.sin6_addr, text, sizeof text),
                               port);
    return g_strdup_printf("%s %s:%u", protocol, text, port);
}

static char *unix_label(const struct ledger_socket_label *socket)
{
    const char *path = (const char *)socket->address + offsetof(struct sockaddr_un, sun_path);
    int bytes = socket->address_bytes - (int)offsetof(struct sockaddr_un, sun_path);
    if (bytes > 0 && path[0])
        return g_strdup_printf("unix %.*s", bytes, path);
    if (bytes > 1 && path[1])
        return g_strdup_printf("unix @%.*s", bytes - 1, path + 1);
    return g_strdup("unix");
}

bool label_is_tcp(const char *label)
{
    return g_str_has_prefix(label, "tcp ");
}

char *label_of_socket(const struct ledger_socket_label *socket)
{
    switch (socket->domain) {
    case AF_INET:
    case AF_INET6:
        return internet_label(socket);
    case AF_UNIX:
        return unix_label(socket);
    case AF_NETLINK:
        return g_strdup("netlink");
    case AF_PACKET:
        return g_strdup("packet");
    default:
        return g_strdup("socket");
    }
}

static bool may_hold_password(const char *sql)
{
    static const char *const signs[] = {"password", "identified", "pragma", "attach", "secret"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strcasestr(sql, signs[i]))
            return true;
    return false;
}

char *label_of_row(const struct ledger_row *row, bool keep_sql_literals)
{
    const char *text = (const char *)row->label;
    bool is_sql = row->label_format != LABEL_TEXT && row->label_format != LABEL_SOCKET;
    struct ledger_socket_label socket;
    g_autofree char *rewritten = NULL;
    if (socket_of_row(row, &socket))
        text = rewritten = label_of_socket(&socket);
    else if (is_sql && (!keep_sql_literals || may_hold_password(text)))
        text = rewritten = sql_without_literals(text, row->label_format);
    return *text ? g_utf8_make_valid(text, -1) : NULL;
}
