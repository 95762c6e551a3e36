#include "recorder/probes/census.h"
#include "recorder/probes/ending.h"
#include "recorder/probes/probes.h"
#include "recorder/tally/labels.h"
#include "support/proc.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum { OWN_CENSUS_SHARE = 8 };

static const char *const tcp_states[] = {
    [TCP_ESTABLISHED] = "ESTABLISHED",
    [TCP_SYN_SENT] = "SYN_SENT",
    [TCP_SYN_RECV] = "SYN_RECV",
    [TCP_FIN_WAIT1] = "FIN_WAIT1",
    [TCP_FIN_WAIT2] = "FIN_WAIT2",
    [TCP_TIME_WAIT] = "TIME_WAIT",
    [TCP_CLOSE] = "CLOSE",
    [TCP_CLOSE_WAIT] = "CLOSE_WAIT",
    [TCP_LAST_ACK] = "LAST_ACK",
    [TCP_LISTEN] = "LISTEN",
    [TCP_CLOSING] = "CLOSING",
};

// The state of every socket on the machine, shared by all the processes.
static struct {
    GArray *entries;
    GHashTable *listening_ports; // Made when first needed.
    struct survey survey;
    int64_t taken_us;
    bool complete;
} census;

// The kernel's times are in whole jiffies, so a quick exchange can leave them equal.
static int8_t awaits_reply(const struct socket_activity *before, const struct census_entry *entry)
{
    if (entry->segments_sent == before->segments_sent)
        return 0;
    if (entry->segments_received == before->segments_received)
        return 1;
    if (entry->sent_ms_ago != entry->received_ms_ago)
        return (int8_t)(entry->sent_ms_ago < entry->received_ms_ago);
    return entry->unread_bytes > 0 ? 0 : -1;
}

// Heartbeats go unanswered too, but come far apart. A stream of notices is rarely answered at all.
static void note_exchange(struct socket_activity *activity, const struct census_entry *entry,
                          bool may_have_waited)
{
    enum { PROMPT_US = 1000000, PILE = 4, HABIT = 8, SENDS_FOR_A_REPLY = 4 };
    uint32_t sent = entry->segments_sent - activity->segments_sent;
    uint32_t received = entry->segments_received - activity->segments_received;
    int64_t sent_us = census.taken_us - entry->sent_ms_ago * G_TIME_SPAN_MILLISECOND;
    if (received) {
        // A long poll is sent again in the jiffy of its reply, and so looks like a quick exchange.
        bool may_be_poll = may_have_waited && activity->awaiting_reply != 0 &&
                           census.taken_us - activity->heard_us > 2 * (int64_t)PROMPT_US;
        activity->heard_us = census.taken_us - entry->received_ms_ago * G_TIME_SPAN_MILLISECOND;
        activity->unasked += !sent && !activity->owed_since_us;
        if (activity->owed_since_us ? activity->heard_us - activity->owed_since_us < PROMPT_US
                                    : !may_be_poll)
            activity->prompt_replies += MIN(sent + activity->unanswered, received);
        activity->owed_since_us = activity->unanswered = 0;
        activity->requests_piled = false;
    }
    if (activity->awaiting_reply != 1)
        return;
    activity->owed_since_us = activity->owed_since_us ?: sent_us;
    activity->unanswered += received ? 1 : sent;
    activity->requests_piled |=
        activity->unanswered >= PILE &&
        sent_us - activity->owed_since_us < (int64_t)activity->unanswered * PROMPT_US / 2 &&
        activity->prompt_replies >= MAX(HABIT, HABIT * activity->unasked) &&
        activity->prompt_replies >=
            (entry->segments_sent - activity->unanswered) / SENDS_FOR_A_REPLY;
}

// For a socket that was opened unseen, accepted without its address, or bound to any port.
static void complete_label(struct handle *handle, const struct census_entry *entry)
{
    const char *port = handle->label ? strrchr(handle->label->text, ':') : NULL;
    if (port && strcmp(port, ":0") != 0)
        return;
    struct ledger_socket_label socket = {entry->family, SOCK_STREAM, 0,
                                         sizeof(struct sockaddr_in6)};
    struct sockaddr_in four = {AF_INET, entry->port, {entry->address[0]}};
    struct sockaddr_in6 six = {AF_INET6, entry->port};
    memcpy(&six.sin6_addr, entry->address, sizeof six.sin6_addr);
    if (entry->family == AF_INET)
        memcpy(socket.address, &four, sizeof four);
    else
        memcpy(socket.address, &six, sizeof six);
    g_autofree char *label = label_of_socket(&socket);
    handle_set_label(handle, label);
}

// No hook saw it made, but a connection from a port that is listened on was accepted.
static void infer_role(struct handle *handle, const struct census_entry *entry)
{
    census.listening_ports = census.listening_ports ?: census_listening_ports(census.entries);
    bool is_served =
        g_hash_table_contains(census.listening_ports, GUINT_TO_POINTER(entry->own_port));
    handle->role = is_served ? SOCKET_ACCEPTED : SOCKET_CONNECTED;
}

static bool is_multipath(const struct process *process, const struct handle *handle)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%d", process->proc_task, handle->descriptor);
    char protocol[32] = "";
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           g_str_has_prefix(protocol, "MPTCP");
}

// For multipath TCP the census has a subflow, which passes its data on at once. Only the socket
// itself knows what is unread, and it takes a debugger's rights to ask.
static int64_t ask_unread_bytes(const struct process *process, const struct handle *handle)
{
    g_auto(Descriptor) copy = (int)syscall(SYS_pidfd_getfd, process->pidfd, handle->descriptor, 0);
    int bytes = 0;
    return ioctl(copy, FIONREAD, &bytes) == 0 ? bytes : -1;
}

static void take_entry(const struct process *process, struct handle *handle,
                       const struct census_entry *entry)
{
    struct socket_activity *activity = &handle->activity;
    const char *state =
        entry->is_tcp && entry->state < G_N_ELEMENTS(tcp_states) ? tcp_states[entry->state] : NULL;
    bool moved = entry->is_tcp && entry->state != TCP_LISTEN &&
                 (activity->used_at < 0 || entry->segments_sent != activity->segments_sent ||
                  entry->segments_received != activity->segments_received);
    // The kernel keeps no times for a Unix socket, so its use is known only to within a tick.
    bool stirred = !entry->is_tcp && entry->state != TCP_LISTEN &&
                   (activity->written || entry->unread_bytes != MAX(activity->unread_bytes, 0));
    activity->written = false;
    if (stirred)
        activity->used_at = process->observed_us + process->clock_offset_us;
    if (moved || stirred || state != activity->state ||
        entry->unread_bytes != activity->unread_bytes)
        handle_mark_unsaved(handle);
    if (entry->is_tcp && state != activity->state)
        complete_label(handle, entry);
    if (entry->is_tcp && entry->port && !handle->slot && !handle->role)
        infer_role(handle, entry);
    activity->state = state;
    activity->unread_bytes = entry->unread_bytes;
    if (!moved)
        return;
    int64_t idle_us = MIN(entry->sent_ms_ago, entry->received_ms_ago) * G_TIME_SPAN_MILLISECOND;
    int64_t used_us = MAX(census.taken_us - idle_us, (int64_t)(handle->born_ns / 1000));
    activity->used_at = MIN(used_us, process->observed_us) + process->clock_offset_us;
    bool may_have_waited = activity->awaiting_reply < 0;
    activity->awaiting_reply = awaits_reply(activity, entry);
    note_exchange(activity, entry, may_have_waited);
    activity->segments_sent = entry->segments_sent;
    activity->segments_received = entry->segments_received;
}

static bool is_still_open(const struct process *process, const struct handle *handle)
{
    if (handle->slot)
        return reader_row_unchanged(process->reader, handle->slot, handle->sequence);
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%d", process->proc_task, handle->descriptor);
    g_autofree char *target = g_file_read_link(path, NULL);
    return proc_number(target, "socket:[") == (int64_t)handle->inode;
}

static void inspect(const struct process *process, struct handle *handle)
{
    if (handle->descriptor <
        0) // An interpreter's clean-up closed it. It keeps the state that it had.
        return;
    const struct census_entry *entry =
        handle->inode ? census_find(census.entries, handle->inode) : NULL;
    if (entry) {
        struct census_entry known = *entry;
        if (entry->is_tcp && !handle->activity.state)
            handle->activity.is_multipath = is_multipath(process, handle);
        if (handle->activity.is_multipath && entry->state != TCP_LISTEN)
            known.unread_bytes = ask_unread_bytes(process, handle);
        take_entry(process, handle, &known);
    } else if (handle->activity.state && handle->activity.state != tcp_states[TCP_CLOSE] &&
               census.complete && is_still_open(process, handle)) {
        // The kernel stops listing a connection that was reset or has timed out.
        handle->activity.state = tcp_states[TCP_CLOSE];
        handle->activity.unread_bytes = -1;
        handle_mark_unsaved(handle);
    }
}

void sockets_inspect(struct process *process)
{
    if (g_hash_table_size(process->handles->descriptors) == 0)
        return;
    const GPtrArray *sites = process->handles->grouped;
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        // A server that forks for each client must not pay for a census at each exit.
        if (site->kind == KIND_SOCKET && site->handles->members.head &&
            (!probes_at_exit(process) || site->handles->members.length > site->inherited))
            g_ptr_array_add(groups, site->handles->members.head);
    }
    if (groups->len == 0)
        return;
    census.entries = census.entries ?: g_array_new(false, false, sizeof(struct census_entry));
    // A process with many of the machine's sockets took far longer to open them than a census
    // takes.
    if (probes_at_exit(process) &&
        process->sites->totals[KIND_SOCKET].live * OWN_CENSUS_SHARE > census.entries->len)
        census.survey.due_us = 0;
    if (survey_begin(&census.survey, probes_moment(process))) {
        census.complete = census_take(census.entries);
        census.taken_us = g_get_monotonic_time();
        g_clear_pointer(&census.listening_ports, g_hash_table_unref);
        survey_end(&census.survey, process->observed_us, process->settings->tick_us);
    }
    if (process->probes->census_applied_us == census.taken_us || !ending_is_far(process))
        return;
    process->probes->census_applied_us = census.taken_us;
    if (!census.complete)
        process_warn(process, false,
                     "The states of its sockets were not seen, so stalls and abandoned replies go "
                     "unnoticed; the recorder needs AF_NETLINK and the kernel's tcp_diag module");
    for (guint i = 0; i < groups->len; i++)
        for (GList *link = groups->pdata[i]; link; link = link->next)
            inspect(process, link->data);
}
