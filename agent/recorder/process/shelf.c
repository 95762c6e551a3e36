#include "recorder/process/shelf.h"

#include "support/small_thread.h"

#include <errno.h>

#include <string.h>
#include <sys/resource.h>

enum { MIN_SHARE = 4, MAX_SHARE = 4096 };

// One thread, and its table.
struct shelf {
    int socket;
    unsigned sets;
};

struct shelved {
    struct shelf *shelf;
    descriptor_set numbers; // In the shelf's table.
};

// It goes both ways. Descriptors are attached to a PUT, and to the answer to a GET.
struct errand {
    enum { ERRAND_PUT, ERRAND_GET, ERRAND_DROP } type;
    unsigned places;
    descriptor_set numbers;
};

static GMutex lock;
static GSList *shelves;

static rlim_t table_size(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

unsigned shelf_share(void)
{
    static _Atomic unsigned share;
    if (!share)
        share = CLAMP(table_size() / 8 / HELLO_DESCRIPTOR_COUNT, MIN_SHARE, MAX_SHARE);
    return share;
}

void descriptors_close(descriptor_set set)
{
    for (size_t i = 0; i < HELLO_DESCRIPTOR_COUNT; i++)
        if (set[i] >= 0)
            close(g_steal_fd(&set[i]));
}

ssize_t descriptors_receive(int socket, void *buffer, size_t bytes, descriptor_set set)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(descriptor_set))];
    struct iovec body = {buffer, bytes};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof(descriptor_set))};
    memset(set, -1, sizeof(descriptor_set));
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    struct cmsghdr *part = length < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (part && part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
        memcpy(set, CMSG_DATA(part), part->cmsg_len - CMSG_LEN(0));
    return length;
}

void descriptors_spread(descriptor_set set, unsigned places)
{
    descriptor_set packed;
    memcpy(packed, set, sizeof packed);
    for (size_t i = 0, next = 0; i < HELLO_DESCRIPTOR_COUNT; i++)
        set[i] = places >> i & 1 ? g_steal_fd(&packed[next++]) : -1;
    descriptors_close(packed);
}

static bool send_errand(int socket, struct errand *errand, const int *attached)
{
    struct control_rights rights;
    struct iovec body = {errand, sizeof *errand};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    errand->places = attached ? control_attach(&message, &rights, attached) : 0;
    return sendmsg(socket, &message, MSG_NOSIGNAL) > 0;
}

static bool receive_errand(int socket, struct errand *errand, descriptor_set attached)
{
    bool received = descriptors_receive(socket, errand, sizeof *errand, attached) > 0;
    descriptors_spread(attached, received ? errand->places : 0);
    return received;
}

static void *keep(void *argument)
{
    int socket = GPOINTER_TO_INT(argument);
    bool has_own_table = close_range(socket + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 &&
                         close_range(0, socket - 1, 0) == 0;
    send(socket, &has_own_table, sizeof has_own_table, MSG_NOSIGNAL);
    descriptor_set attached;
    for (struct errand errand; has_own_table && receive_errand(socket, &errand, attached);) {
        if (errand.type == ERRAND_PUT)
            memcpy(errand.numbers, attached, sizeof attached);
        if (errand.type == ERRAND_DROP)
            descriptors_close(errand.numbers);
        else if (errand.type == ERRAND_PUT || !send_errand(socket, &errand, errand.numbers))
            send_errand(socket, &errand, NULL);
    }
    return NULL;
}

static struct shelf *add_shelf(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    g_auto(Descriptor) near = ends[0];
    g_auto(Descriptor) far = ends[1];
    bool ready = false;
    if (!thread_start_small(keep, GINT_TO_POINTER(far)) ||
        TEMP_FAILURE_RETRY(recv(near, &ready, sizeof ready, 0)) <= 0 || !ready)
        return NULL;
    shelves = g_slist_prepend(shelves,
                              g_memdup2(&(struct shelf){g_steal_fd(&near)}, sizeof(struct shelf)));
    return shelves->data;
}

static struct shelf *shelf_with_room(void)
{
    for (GSList *link = shelves; link; link = link->next)
        if (((struct shelf *)link->data)->sets < (table_size() - 1) / HELLO_DESCRIPTOR_COUNT)
            return link->data;
    return add_shelf();
}

struct shelved *shelf_put(const descriptor_set set)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    struct shelf *shelf = shelf_with_room();
    struct errand errand = {ERRAND_PUT};
    descriptor_set none;
    if (!shelf || !send_errand(shelf->socket, &errand, set) ||
        !receive_errand(shelf->socket, &errand, none))
        return NULL;
    shelf->sets++;
    struct shelved shelved = {shelf};
    memcpy(shelved.numbers, errand.numbers, sizeof errand.numbers);
    return g_memdup2(&shelved, sizeof shelved);
}

void shelf_get(const struct shelved *shelved, descriptor_set set)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    struct errand errand = {ERRAND_GET};
    memcpy(errand.numbers, shelved->numbers, sizeof errand.numbers);
    memset(set, -1, sizeof(descriptor_set));
    if (send_errand(shelved->shelf->socket, &errand, NULL))
        receive_errand(shelved->shelf->socket, &errand, set);
}

void shelf_drop(struct shelved *shelved)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    struct errand errand = {ERRAND_DROP};
    memcpy(errand.numbers, shelved->numbers, sizeof errand.numbers);
    shelved->shelf->sets -= send_errand(shelved->shelf->socket, &errand, NULL);
    g_free(shelved);
}
