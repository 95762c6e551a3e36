#include "recorder/process/holdings.h"

#include "recorder/process/process.h"
#include "recorder/process/shelf.h"

#include <glib-unix.h>
#include <sys/epoll.h>

enum { SHARES_AT_HAND = 2 };

static GQueue at_hand; // Last used first.

// Unlike poll, epoll goes on watching a pidfd that is on the shelf.
static struct {
    int set;
    GHashTable *processes; // Those that have not been released.
    void (*notify)(struct process *process);
} ends;

// Exchanges the process's descriptors with `set`.
static void exchange(struct process *process, descriptor_set set)
{
    int *const places[HELLO_DESCRIPTOR_COUNT] = {[HELLO_LEDGER] = process->ledger ?: &(int){-1},
                                                 [HELLO_PIDFD] = &process->pidfd,
                                                 [HELLO_MEMORY] = &process->memory,
                                                 [HELLO_PROGRAM] = &process->executable,
                                                 [HELLO_MAPS] = &process->maps,
                                                 [HELLO_PAGEMAP] = &process->pagemap};
    for (size_t i = 0; i < HELLO_DESCRIPTOR_COUNT; i++) {
        int given = set[i];
        set[i] = *places[i];
        *places[i] = given;
    }
}

static void leave_hand(struct holdings *holdings)
{
    g_queue_unlink(&at_hand, &holdings->link);
    holdings->link.data = NULL;
}

static void put_away(struct process *process)
{
    struct holdings *holdings = &process->holdings;
    descriptor_set set = {-1, -1, -1, -1, -1, -1};
    exchange(process, set);
    if (!holdings->shelved && !(holdings->shelved = shelf_put(set))) {
        exchange(process, set);
        return;
    }
    descriptors_close(set);
    leave_hand(holdings);
}

void holdings_fetch(struct process *process)
{
    struct holdings *holdings = &process->holdings;
    if (!process->ledger)
        return;
    if (holdings->link.data) {
        leave_hand(holdings);
    } else if (holdings->shelved) {
        descriptor_set set;
        shelf_get(holdings->shelved, set);
        exchange(process, set);
    }
    holdings->link.data = process;
    g_queue_push_head_link(&at_hand, &holdings->link);
    if (at_hand.length > SHARES_AT_HAND * shelf_share())
        put_away(g_queue_peek_tail(&at_hand));
}

void holdings_release(struct process *process)
{
    struct holdings *holdings = &process->holdings;
    descriptor_set set = {-1, -1, -1, -1, -1, -1};
    exchange(process, set);
    descriptors_close(set);
    if (holdings->link.data)
        leave_hand(holdings);
    g_clear_pointer(&holdings->shelved, shelf_drop);
    if (ends.processes)
        g_hash_table_remove(ends.processes, process);
}

static gboolean take_ends(int set, GIOCondition condition G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    struct epoll_event events[16]; // Each takes up memory until the next round has stored it.
    int count = epoll_wait(set, events, G_N_ELEMENTS(events), 0);
    for (int i = 0; i < count; i++)
        if (g_hash_table_contains(ends.processes, events[i].data.ptr))
            ends.notify(events[i].data.ptr);
    return G_SOURCE_CONTINUE;
}

void holdings_watch_end(struct process *process, void (*notify)(struct process *process))
{
    if (!ends.processes) {
        ends.processes = g_hash_table_new(NULL, NULL);
        ends.set = epoll_create1(EPOLL_CLOEXEC);
        g_unix_fd_add(ends.set, G_IO_IN, take_ends, NULL);
    }
    ends.notify = notify;
    g_hash_table_add(ends.processes, process);
    epoll_ctl(ends.set, EPOLL_CTL_ADD, process->pidfd,
              &(struct epoll_event){EPOLLIN | EPOLLONESHOT, {.ptr = process}});
}
