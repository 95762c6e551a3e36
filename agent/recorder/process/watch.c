// The kernel finds each futex at a fixed distance from its entry in the list. The entry must be out
// of the monitored process's reach, so it has a private page just below the ledger's first.
#include "recorder/process/watch.h"

#include "ledger/ledger.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct watch {
    struct robust_list entry;
    struct robust_list *previous;
};

// It replaces the C library's list, which only robust mutexes use. The kernel goes through the
// first 2,048 entries, so the oldest processes come first.
static struct robust_list_head watches;
static struct robust_list *last = &watches.list;

static struct ledger_header *header_of(const struct watch *watch)
{
    return (struct ledger_header *)((uintptr_t)watch + arch_page_bytes());
}

static void enlist(struct watch *watch)
{
    if (!watches.futex_offset) {
        watches.list.next = &watches.list;
        watches.futex_offset = (char *)&header_of(watch)->watch - (char *)watch;
        syscall(SYS_set_robust_list, &watches, sizeof watches);
    }
    *watch = (struct watch){{&watches.list}, last};
    atomic_signal_fence(memory_order_seq_cst);
    last = last->next = &watch->entry;
}

struct watch *watch_begin(int ledger, uint32_t outage_ms)
{
    const int access = PROT_READ | PROT_WRITE;
    size_t page = arch_page_bytes();
    struct watch *watch = mmap(NULL, 2 * page, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (watch == MAP_FAILED)
        return NULL;
    struct ledger_header *header = header_of(watch);
    if (mmap(header, page, access, MAP_SHARED | MAP_FIXED, ledger, 0) == MAP_FAILED) {
        munmap(watch, 2 * page);
        return NULL;
    }
    enlist(watch);
    header->outage_ms = outage_ms;
    uint32_t seen = header->watch;
    // The agent changes it at most twice. More tries would let a broken process hold the recorder.
    for (int tries = 0; tries < 3 && seen != WATCH_LEAVE; tries++)
        if (atomic_compare_exchange_strong(&header->watch, &seen, (uint32_t)gettid()))
            break;
    return watch;
}

void watch_end(struct watch *watch)
{
    watch->previous->next = watch->entry.next;
    if (last == &watch->entry)
        last = watch->previous;
    else
        ((struct watch *)watch->entry.next)->previous = watch->previous;
    munmap(watch, 2 * arch_page_bytes());
}

void watch_order_leave(struct watch *watch)
{
    if (watch)
        header_of(watch)->watch = WATCH_LEAVE;
}

bool watch_has_left(const struct watch *watch)
{
    return watch && header_of(watch)->watch == WATCH_LEAVE;
}
