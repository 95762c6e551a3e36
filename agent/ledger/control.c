#include "ledger/control.h"

#include "ledger/ledger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

bool control_parse_address(const char *text, struct control_address *address)
{
    size_t name_bytes = strcspn(text, ":");
    if (name_bytes == 0 || name_bytes >= sizeof address->name || text[name_bytes] != ':')
        return false;
    char *end = NULL;
    address->user = (uid_t)strtoul(text + name_bytes + 1, &end, 10);
    if (*end != ':' || strlen(end + 1) != sizeof address->token)
        return false;
    *(char *)mempcpy(address->name, text, name_bytes) = '\0';
    memcpy(address->token, end + 1, sizeof address->token);
    return true;
}

off_t control_ledger_bytes(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    rlim_t pages = limit.rlim_cur / LEDGER_PAGE_BYTES;
    return (off_t)(pages < LEDGER_MAX_PAGES ? pages : LEDGER_MAX_PAGES) * LEDGER_PAGE_BYTES;
}

socklen_t control_socket_address(const char *name, enum control_door door,
                                 struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *end = stpcpy(address->sun_path + 1,
                       door == DOOR_HELLOS ? CONTROL_HELLO_PREFIX : CONTROL_SOCKET_PREFIX);
    end = mempcpy(end, name, strnlen(name, CONTROL_NAME_BYTES));
    return (socklen_t)(end - (char *)address);
}

int control_connect_to(const char *name, enum control_door door)
{
    struct sockaddr_un address;
    socklen_t length = control_socket_address(name, door, &address);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, length) == 0)
        return connection;
    int cause = errno;
    close(connection);
    errno = cause;
    return -1;
}

uint32_t control_attach(struct msghdr *message, struct control_rights *rights,
                        const int descriptors[HELLO_DESCRIPTOR_COUNT])
{
    uint32_t attached = 0;
    size_t bytes = 0;
    *rights = (struct control_rights){0};
    for (unsigned i = 0; i < HELLO_DESCRIPTOR_COUNT; i++) {
        if (descriptors[i] < 0)
            continue;
        memcpy(rights->space + CMSG_LEN(bytes), &descriptors[i], sizeof(int));
        bytes += sizeof(int);
        attached |= 1U << i;
    }
    struct cmsghdr header = {CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS};
    message->msg_control = memcpy(rights->space, &header, sizeof header);
    message->msg_controllen = CMSG_SPACE(bytes);
    return attached;
}

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t control_clock_offset_ns(void)
{
    enum { ATTEMPTS = 8, UNDISTURBED_NS = 1000000 };
    int64_t offset = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int64_t before = read_clock_ns(CLOCK_MONOTONIC);
        offset = read_clock_ns(CLOCK_REALTIME) - before;
        if (read_clock_ns(CLOCK_MONOTONIC) - before < UNDISTURBED_NS)
            break;
    }
    return offset;
}
