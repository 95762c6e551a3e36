#include "preload/base/process.h"

#include "ledger/raw_syscall.h"
#include "preload/base/pages.h"

struct process process;
struct process_page process_page;
UNTIL_FORK _Atomic uint32_t process_thread_count;
_Atomic uint32_t process_epoch;
static UNTIL_FORK _Atomic int32_t pins;

bool process_pin(void)
{
    pins++;
    if (process_is_monitored())
        return true;
    pins--;
    return false;
}

void process_unpin(void)
{
    pins--;
}

bool process_is_pinned(void)
{
    return pins > 0;
}

void process_give_up(void)
{
    if (atomic_exchange(&process_page.phase, PHASE_OFF) == PHASE_MONITORED)
        pages_note_loss(LOSS_STOPPED);
    process.has_given_up = true;
    process_epoch++;
}

bool process_is_borrowed(void)
{
    return raw_syscall(SYS_getpid) != process.pid;
}

void process_expect_child(void)
{
    if (process_is_monitored())
        ledger->children_started++;
}
