#include "recorder/probes/census.h"

#include "support/proc.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <string.h>

enum { STATE_TIME_WAIT = 6, STATE_CLOSE_WAIT = 8, STATE_LAST_ACK, STATE_LISTEN, STATE_CLOSING };

// Copies as much of an attribute as both sides know, and zeroes the rest.
static void read_attribute(const struct nlmsghdr *message, size_t header_bytes, unsigned type,
                           void *value, size_t value_bytes)
{
    memset(value, 0, value_bytes);
    int left = (int)NLMSG_PAYLOAD(message, header_bytes);
    const struct rtattr *attribute =
        (const void *)((const char *)message + NLMSG_SPACE(header_bytes));
    for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
        if (attribute->rta_type == type)
            memcpy(value, RTA_DATA(attribute), MIN(value_bytes, RTA_PAYLOAD(attribute)));
}

static struct census_entry parse_tcp(const struct nlmsghdr *message)
{
    const struct inet_diag_msg *socket = NLMSG_DATA(message);
    struct tcp_info info;
    read_attribute(message, sizeof *socket, INET_DIAG_INFO, &info, sizeof info);
    uint8_t state = socket->idiag_state;
    bool listening = state == STATE_LISTEN;
    // The peer's FIN counts as a byte until a read has reached it.
    bool has_fin = state == STATE_CLOSE_WAIT || state == STATE_LAST_ACK || state == STATE_CLOSING;
    int64_t unread = (int64_t)socket->idiag_rqueue - (has_fin && socket->idiag_rqueue > 0);
    struct census_entry entry = {.inode = socket->idiag_inode,
                                 .is_tcp = true,
                                 .state = state,
                                 .unread_bytes = listening ? -1 : unread,
                                 .segments_sent = info.tcpi_data_segs_out,
                                 .segments_received = info.tcpi_data_segs_in,
                                 .sent_ms_ago = info.tcpi_last_data_sent,
                                 .received_ms_ago = info.tcpi_last_data_recv,
                                 .family = socket->idiag_family,
                                 .own_port = socket->id.idiag_sport,
                                 .port =
                                     listening ? socket->id.idiag_sport : socket->id.idiag_dport};
    memcpy(entry.address, listening ? socket->id.idiag_src : socket->id.idiag_dst,
           sizeof entry.address);
    return entry;
}

static struct census_entry parse_unix(const struct nlmsghdr *message)
{
    const struct unix_diag_msg *socket = NLMSG_DATA(message);
    struct unix_diag_rqlen queues;
    read_attribute(message, sizeof *socket, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    bool listening = socket->udiag_state == STATE_LISTEN;
    return (struct census_entry){.inode = socket->udiag_ino,
                                 .state = socket->udiag_state,
                                 .unread_bytes = listening ? -1 : (int64_t)queues.udiag_rqueue};
}

static bool dump(const void *request, size_t request_bytes,
                 struct census_entry (*parse)(const struct nlmsghdr *), GArray *entries)
{
    g_auto(Descriptor) kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct nlmsghdr header = {NLMSG_LENGTH(request_bytes), SOCK_DIAG_BY_FAMILY,
                              NLM_F_REQUEST | NLM_F_DUMP};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)request, request_bytes}};
    if (sendmsg(kernel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) < 0)
        return false;
    _Alignas(struct nlmsghdr) char buffer[32768];
    for (ssize_t left; (left = recv(kernel, buffer, sizeof buffer, MSG_DONTWAIT)) > 0;) {
        for (const struct nlmsghdr *message = (const void *)buffer; NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            // A kernel without the module for this family ends the list with an error.
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return message->nlmsg_type == NLMSG_DONE && *(const int *)NLMSG_DATA(message) == 0;
            struct census_entry entry = parse(message);
            g_array_append_val(entries, entry);
        }
    }
    return false;
}

static int compare_inodes(const void *left, const void *right)
{
    const struct census_entry *a = left;
    const struct census_entry *b = right;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

bool census_take(GArray *entries)
{
    g_array_set_size(entries, 0);
    struct inet_diag_req_v2 tcp = {.sdiag_family = AF_INET,
                                   .sdiag_protocol = IPPROTO_TCP,
                                   .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                   .idiag_states = 0xfff & ~(1U << STATE_TIME_WAIT)};
    bool complete = dump(&tcp, sizeof tcp, parse_tcp, entries);
    tcp.sdiag_family = AF_INET6;
    complete &= dump(&tcp, sizeof tcp, parse_tcp, entries);
    struct unix_diag_req local = {
        .sdiag_family = AF_UNIX, .udiag_states = ~0U, .udiag_show = UDIAG_SHOW_RQLEN};
    dump(&local, sizeof local, parse_unix, entries);
    g_array_sort(entries, compare_inodes);
    return complete;
}

GHashTable *census_listening_ports(const GArray *entries)
{
    GHashTable *ports = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < entries->len; i++) {
        const struct census_entry *entry = &g_array_index(entries, struct census_entry, i);
        if (entry->is_tcp && entry->state == STATE_LISTEN)
            g_hash_table_add(ports, GUINT_TO_POINTER(entry->own_port));
    }
    return ports;
}

const struct census_entry *census_find(GArray *entries, uint64_t inode)
{
    guint index = 0;
    return g_array_binary_search(entries, &(struct census_entry){inode}, compare_inodes, &index)
               ? &g_array_index(entries, struct census_entry, index)
               : NULL;
}
