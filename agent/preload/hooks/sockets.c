// Sockets: where they come from, whom they talk to, and who last wrote to them.
#include "preload/handles/descriptors.h"
#include "preload/thread/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static struct ledger_socket_label new_label(int domain, int type, enum ledger_socket_role role)
{
    return (struct ledger_socket_label){(uint16_t)domain,
                                        (uint16_t)(type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)), role};
}

HOOK(int, socket, int domain, int type, int protocol)
{
    struct ledger_socket_label label = new_label(domain, type, SOCKET_FRESH);
    return descriptors_opened_socket(THIS_CALL, REAL(socket)(domain, type, protocol), &label);
}

HOOK(int, socketpair, int domain, int type, int protocol, int ends[2])
{
    struct ledger_socket_label label = new_label(domain, type, SOCKET_PAIRED);
    int result = REAL(socketpair)(domain, type, protocol, ends);
    for (int end = 0; result == 0 && end < 2; end++)
        descriptors_opened_socket(THIS_CALL, ends[end], &label);
    return result;
}

// Zero unless it is safe to look: the kernel answers a bad pointer with EFAULT.
static socklen_t room_for_peer(const void *peer, const socklen_t *peer_bytes)
{
    return peer && bounds_contain(&thread_current->stack, peer_bytes) ? *peer_bytes : 0;
}

// Taking the peer from the call itself saves a system call. The hook never asks for one of its own
// accord, because accept then fails on sockets that have none.
#define ACCEPTING(function, parameters, arguments)                                        \
    HOOK(int, function, UNWRAP parameters)                                                \
    {                                                                                     \
        __typeof__(&hook_##function) real = REAL(function);                               \
        socklen_t room = room_for_peer(peer, peer_bytes);                                 \
        int descriptor = real arguments;                                                  \
        bool whole = descriptor >= 0 && room && *peer_bytes <= room;                      \
        return descriptors_accepted(THIS_CALL, descriptor, listener, whole ? peer : NULL, \
                                    whole ? *peer_bytes : 0);                             \
    }

ACCEPTING(accept, (int listener, void *peer, socklen_t *peer_bytes), (listener, peer, peer_bytes))
ACCEPTING(accept4, (int listener, void *peer, socklen_t *peer_bytes, int flags),
          (listener, peer, peer_bytes, flags))

// A socket that was refused and then leaked is best known by whom it tried.
HOOK(int, connect, int descriptor, const void *peer, socklen_t peer_bytes)
{
    int result = REAL(connect)(descriptor, peer, peer_bytes);
    if (result == 0 || errno == EINPROGRESS || errno == EINTR || errno == ECONNREFUSED ||
        errno == ETIMEDOUT || errno == ENOENT || errno == EHOSTUNREACH || errno == ENETUNREACH)
        descriptors_set_socket_role(descriptor, SOCKET_CONNECTED, peer, peer_bytes);
    return result;
}

HOOK(int, bind, int descriptor, const void *address, socklen_t address_bytes)
{
    int result = REAL(bind)(descriptor, address, address_bytes);
    if (result == 0)
        descriptors_set_socket_role(descriptor, SOCKET_BOUND, NULL, 0);
    return result;
}

HOOK(int, listen, int descriptor, int backlog)
{
    int result = REAL(listen)(descriptor, backlog);
    if (result == 0)
        descriptors_set_socket_role(descriptor, SOCKET_LISTENING, NULL, 0);
    return result;
}

static void note_received_descriptors(struct call call, struct msghdr *message)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
            int descriptor = -1;
            memcpy(&descriptor, CMSG_DATA(part) + at, sizeof descriptor);
            descriptors_copied(call, descriptor, -1);
        }
    }
}

HOOK(ssize_t, recvmsg, int descriptor, struct msghdr *message, int flags)
{
    ssize_t result = REAL(recvmsg)(descriptor, message, flags);
    if (result >= 0 && message->msg_control)
        note_received_descriptors(THIS_CALL, message);
    return result;
}

HOOK(int, recvmmsg, int descriptor, struct mmsghdr *messages, unsigned count, int flags,
     void *timeout)
{
    int received = REAL(recvmmsg)(descriptor, messages, count, flags, timeout);
    for (int i = 0; i < received; i++)
        if (messages[i].msg_hdr.msg_control)
            note_received_descriptors(THIS_CALL, &messages[i].msg_hdr);
    return received;
}

// Noted first, because a write may block for good.
#define WRITING(type, function, parameters, arguments)       \
    HOOK(type, function, int descriptor, UNWRAP parameters)  \
    {                                                        \
        descriptors_used(FRAME, descriptor);                 \
        return REAL(function)(descriptor, UNWRAP arguments); \
    }

WRITING(ssize_t, write, (const void *data, size_t bytes), (data, bytes))
WRITING(ssize_t, writev, (const void *parts, int count), (parts, count))
WRITING(ssize_t, send, (const void *data, size_t bytes, int flags), (data, bytes, flags))
WRITING(ssize_t, sendto,
        (const void *data, size_t bytes, int flags, const void *peer, socklen_t peer_bytes),
        (data, bytes, flags, peer, peer_bytes))
WRITING(ssize_t, sendmsg, (const void *message, int flags), (message, flags))
WRITING(int, sendmmsg, (void *messages, unsigned count, int flags), (messages, count, flags))
WRITING(ssize_t, sendfile, (int file, void *offset, size_t bytes), (file, offset, bytes))
WRITING(ssize_t, sendfile64, (int file, void *offset, size_t bytes), (file, offset, bytes))
