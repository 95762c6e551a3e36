#include "preload/base/bounds.h"

#include "ledger/raw_syscall.h"
#include "preload/base/settings.h"

#include <errno.h>
#include <pthread.h>

enum { MAX_STACK_BYTES = 256 << 20 };

void bounds_start(struct stack_bounds *bounds)
{
    // The first thread's stack starts below the arguments. Any other thread's starts below its
    // control block, even in a child that the thread has forked.
    static pthread_t first_thread;
    static long first_pid; // After an attach, another thread may be the first to get here.
    if (!first_pid)
        first_pid = raw_syscall(SYS_getpid);
    if (!first_thread && raw_syscall(SYS_gettid) == first_pid)
        first_thread = pthread_self();
    uintptr_t top =
        pthread_self() == first_thread ? (uintptr_t)settings_arguments() : pthread_self();
    *bounds = (struct stack_bounds){top, top, top > MAX_STACK_BYTES ? top - MAX_STACK_BYTES : 0};
}

// The kernel reads the new mask before it finds that there is no such way to apply one.
bool bounds_probe(uintptr_t address)
{
    return address >= ARCH_MIN_PAGE_BYTES &&
           raw_syscall(SYS_rt_sigprocmask, -1, address & ~7UL, 0, sizeof(uint64_t)) == -EINVAL;
}

void bounds_extend(struct stack_bounds *bounds, const void *frame)
{
    uintptr_t low = (uintptr_t)frame & ~(uintptr_t)(ARCH_MIN_PAGE_BYTES - 1);
    if (low < bounds->floor || (uintptr_t)frame >= bounds->low)
        return;
    for (uintptr_t page = low + ARCH_MIN_PAGE_BYTES; page < bounds->low;
         page += ARCH_MIN_PAGE_BYTES) {
        if (!bounds_probe(page)) {
            bounds->floor = page;
            return;
        }
    }
    bounds->low = low;
}
