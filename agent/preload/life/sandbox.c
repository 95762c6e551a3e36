#include "preload/life/sandbox.h"

#include "preload/base/memory.h"
#include "preload/base/process.h"
#include "preload/base/settings.h"
#include "preload/life/registration.h"
#include "preload/thread/thread.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint32_t calls_for_counting[] = {
    SYS_mmap,        SYS_munmap,      SYS_mremap,         SYS_madvise,     SYS_mprotect,
    SYS_getpid,      SYS_gettid,      SYS_tgkill,         SYS_sched_yield, SYS_clock_nanosleep,
    SYS_getsockname, SYS_getpeername, SYS_rt_sigprocmask, SYS_getsockopt,  SYS_getcwd,
};

static const uint32_t calls_for_registering[] = {
    SYS_socket,       SYS_connect,         SYS_sendmsg,    SYS_sendto,     SYS_close,
    SYS_memfd_create, SYS_pidfd_open,      SYS_openat,     SYS_fcntl,      SYS_ftruncate,
    SYS_prlimit64,    ARCH_SYS_POLL,       SYS_lseek,      SYS_futex,      SYS_getppid,
    SYS_geteuid,      SYS_fstat,           SYS_writev,     SYS_read,       SYS_kill,
    SYS_rt_sigaction, SYS_rt_sigtimedwait, SYS_newfstatat, SYS_getdents64, SYS_readlinkat,
};

// What the filter's accumulator may hold on reaching an instruction. Zero if it is not reached.
enum { HOLDS_NUMBER = 1, HOLDS_ARCHITECTURE = 2, HOLDS_OTHER = 4 };

static bool is_fatal(const struct sock_filter *result)
{
    uint32_t action = result->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(result->code) != BPF_K || action == SECCOMP_RET_KILL_PROCESS ||
           action == SECCOMP_RET_KILL_THREAD || action == SECCOMP_RET_TRAP;
}

static bool is_met(const struct sock_filter *test, uint32_t value)
{
    switch (BPF_OP(test->code)) {
    case BPF_JEQ:
        return value == test->k;
    case BPF_JGT:
        return value > test->k;
    case BPF_JGE:
        return value >= test->k;
    default:
        return (value & test->k) != 0;
    }
}

static uint8_t holds_after(const struct sock_filter *step)
{
    bool loads = step->code == (BPF_LD | BPF_W | BPF_ABS);
    return loads && step->k == offsetof(struct seccomp_data, nr)     ? HOLDS_NUMBER
           : loads && step->k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCHITECTURE
                                                                     : HOLDS_OTHER;
}

// Whether the filter could punish this system call, whatever its arguments. Filters only jump
// forwards, so one pass follows every path.
static bool may_punish(const struct sock_fprog *filter, uint32_t number, uint8_t *holds)
{
    memset(holds, 0, filter->len);
    holds[0] = HOLDS_OTHER;
    for (uint32_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        uint8_t *next = &holds[at + 1];
        if (!holds[at])
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (is_fatal(step))
                return true;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            *next |= holds_after(step);
        } else if (BPF_OP(step->code) == BPF_JA) {
            next[step->k < filter->len ? step->k : 0] |= holds[at];
        } else if (BPF_SRC(step->code) != BPF_K || holds[at] & HOLDS_OTHER) {
            next[step->jt] |= holds[at];
            next[step->jf] |= holds[at];
        } else {
            next[is_met(step, number) ? step->jt : step->jf] |= holds[at] & HOLDS_NUMBER;
            next[is_met(step, ARCH_AUDIT) ? step->jt : step->jf] |= holds[at] & HOLDS_ARCHITECTURE;
        }
    }
    return false;
}

// No filter means strict mode.
static bool may_punish_any(const struct sock_fprog *filter, const uint32_t *calls, size_t count)
{
    // Large enough for the longest jump from the last instruction.
    const size_t room = 2 * BPF_MAXINSNS + UINT8_MAX;
    uint8_t *holds = filter ? memory_take(room) : NULL;
    bool punished = !holds;
    for (size_t i = 0; !punished && i < count; i++)
        punished = may_punish(filter, calls[i], holds);
    memory_give_back(holds, room);
    return punished;
}

// Programs pass bad filters on purpose, to learn what the kernel supports.
static bool is_plausible(const struct sock_fprog *filter)
{
    return bounds_probe((uintptr_t)filter) && filter->len > 0 && filter->len <= BPF_MAXINSNS &&
           bounds_probe((uintptr_t)filter->filter) &&
           bounds_probe((uintptr_t)&filter->filter[filter->len - 1]);
}

void sandbox_entering(long number, const long arguments[])
{
    bool by_prctl = number == SYS_prctl;
    if (by_prctl && (int)arguments[0] != PR_SET_SECCOMP)
        return;
    // Strict mode takes no other argument.
    bool strict = by_prctl ? arguments[1] == SECCOMP_MODE_STRICT
                           : (int)arguments[0] == SECCOMP_SET_MODE_STRICT && !(int)arguments[1] &&
                                 !arguments[2];
    bool filtered = by_prctl ? arguments[1] == SECCOMP_MODE_FILTER
                             : (int)arguments[0] == SECCOMP_SET_MODE_FILTER;
    struct thread *thread = strict || filtered ? thread_enter() : NULL;
    if (!thread)
        return;
    const struct sock_fprog *filter = strict ? NULL : (const void *)arguments[2];
    if (!process_is_borrowed() && (strict || is_plausible(filter))) {
        bool stops_counting =
            may_punish_any(filter, calls_for_counting, COUNT_OF(calls_for_counting));
        process.confined |= stops_counting || may_punish_any(filter, calls_for_registering,
                                                             COUNT_OF(calls_for_registering));
        // For system and popen, which exec past the hooks.
        if (process.confined && settings_find(environ, CONTROL_VARIABLE))
            settings_export(registration_address());
        if (stops_counting) {
            JOURNAL_WARN(thread,
                         "The program installed a seccomp filter that would kill it for the "
                         "agent's system calls: turn its sandbox off to monitor it");
            process_give_up();
        }
    }
    thread_leave(thread);
}
