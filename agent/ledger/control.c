#include "ledger/control.h"

#include "ledger/ledger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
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

socklen_t control_socket_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *end = stpcpy(address->sun_path + 1, CONTROL_SOCKET_PREFIX);
    end = mempcpy(end, name, strnlen(name, CONTROL_NAME_BYTES));
    return (socklen_t)(end - (char *)address);
}

int control_connect(const char *name)
{
    struct sockaddr_un address;
    socklen_t length = control_socket_address(name, &address);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, length) == 0)
        return connection;
    int cause = errno;
    close(connection);
    errno = cause;
    return -1;
}
