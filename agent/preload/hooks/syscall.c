// What programs do through syscall(): libuv closes, libseccomp installs its filters, and code that
// must stay clear of other hooks maps and unmaps.
#include "preload/base/process.h"
#include "preload/handles/descriptors.h"
#include "preload/handles/mapping_calls.h"
#include "preload/life/sandbox.h"

#include <sched.h>
#include <sys/syscall.h>

static long map_by_syscall(long number, long a, long b, long c, long d, long e, long f);

DIVERT(syscall)
{
    void *real = hook_real(&slot_syscall);
    long number = argument[0];
    if (number == SYS_mmap || number == SYS_munmap || number == SYS_mremap)
        return map_by_syscall;
    if (number == SYS_close && descriptors_closing((int)argument[1]))
        descriptors_closed_unknown((int)argument[1]);
    else if (number == SYS_close_range)
        descriptors_closing_range((unsigned)argument[1], (unsigned)argument[2], (int)argument[3]);
    else if (number == SYS_seccomp || number == SYS_prctl)
        sandbox_entering(number, argument + 1);
    else if (arch_is_fork(number) || (number == SYS_clone && !(argument[1] & CLONE_VM)))
        process_expect_child();
    return real;
}

static long map_by_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    struct call call = {FRAME, "syscall"};
    struct remapping before;
    if (number == SYS_mremap)
        mapping_calls_begin_remap(call, (void *)a, &before);
    uint64_t clock = mappings_clock();
    long result = ((long (*)(long, ...))hook_real(&slot_syscall))(number, a, b, c, d, e, f);
    if (number == SYS_mmap)
        mapping_calls_mapped(call, (void *)result, (size_t)b, (int)d, (int)e);
    else if (number == SYS_munmap)
        mapping_calls_unmapped(call, result == 0, (void *)a, (size_t)b, clock);
    else
        mapping_calls_end_remap(call, &before, (size_t)b, (void *)result, (size_t)c, (int)d);
    return result;
}
