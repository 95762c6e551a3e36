// Stopping a process with ptrace, which unlike SIGSTOP tells neither it nor its parent.
#include "recorder/scan/threads.h"
#include "support/proc.h"

#include <elf.h>
#include <errno.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    STOP_PATIENCE_US = 5000000,
    EXIT_STOP_PATIENCE_US = 250000,
    VECTOR_STATE_BYTES = 2688,    // Up to and including AVX-512.
    RESTART_UNLESS_HANDLED = 514, // The kernel's ERESTARTNOHAND.
};

static bool explain_refusal(const struct subject *subject, GError **error)
{
    g_autofree char *status = proc_read("/proc/%d/status", subject->proc_pid);
    g_autofree char *scope = proc_read("/proc/sys/kernel/yama/ptrace_scope");
    const char *remedy = "it has changed its user or is not dumpable, or a seccomp profile forbids "
                         "ptrace; start it with CAP_SYS_PTRACE (docker run --cap-add SYS_PTRACE)";
    if (proc_number(status, "TracerPid:") > 0)
        remedy = "a debugger is attached to it; detach that";
    else if (proc_number(scope, "") > 0)
        remedy = "Yama restricts ptrace; set the sysctl kernel.yama.ptrace_scope to 0";
    return fail_with(error, "the recorder may not pause it: %s, or scan without --pause", remedy);
}

// These fail with EINTR after any stop: see signal(7). They have done nothing yet, so they can be
// made again, though a timeout starts afresh.
static void undo_interruption(pid_t id, struct user_regs_struct *registers)
{
    static const unsigned long long calls[] = {
        SYS_epoll_wait,      SYS_epoll_pwait,   SYS_epoll_pwait2,
        SYS_semop,           SYS_semtimedop,    SYS_accept,
        SYS_rt_sigtimedwait, SYS_accept4,       SYS_recvfrom,
        SYS_recvmsg,         SYS_recvmmsg,      SYS_sendto,
        SYS_sendmsg,         SYS_sendmmsg,      SYS_read,
        SYS_readv,           SYS_write,         SYS_writev,
        SYS_io_getevents,    SYS_io_uring_enter};
    for (size_t i = 0; (long long)registers->rax == -EINTR && i < G_N_ELEMENTS(calls); i++) {
        if (registers->orig_rax == calls[i]) {
            registers->rax = -(long long)RESTART_UNLESS_HANDLED;
            ptrace(PTRACE_SETREGS, id, NULL, registers);
        }
    }
}

static void read_registers(struct threads *threads, const struct subject *subject,
                           struct thread *thread)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread->id, NULL, &registers) != 0)
        return;
    undo_interruption(thread->id, &registers);
    g_array_append_vals(threads->registers, &registers, sizeof registers / (sizeof(uint64_t)));
    bool in_call = (long long)registers.orig_rax >= 0;
    thread_place(thread, subject, registers.rsp, in_call ? registers.rip : 0);
    if (in_call)
        return; // No vector register outlasts a call.
    uint64_t vectors[VECTOR_STATE_BYTES / sizeof(uint64_t)];
    struct iovec state = {vectors, sizeof vectors};
    if (ptrace(PTRACE_GETREGSET, thread->id, NT_X86_XSTATE, &state) == 0)
        g_array_append_vals(threads->registers, vectors, state.iov_len / sizeof(uint64_t));
}

static bool await_stop(struct threads *threads, const struct subject *subject,
                       struct thread *thread, int64_t deadline_us)
{
    int status = 0;
    pid_t found = 0;
    while ((found = waitpid(thread->id, &status, __WALL | WNOHANG)) == 0 &&
           g_get_monotonic_time() < deadline_us)
        g_usleep(100);
    thread->stopped = found > 0 && WIFSTOPPED(status);
    if (thread->stopped) {
        thread->held_signal = status >> 16 ? 0 : WSTOPSIG(status);
        read_registers(threads, subject, thread);
    }
    return found != 0;
}

// Adds the threads that are new since the last call.
static bool seize_threads(struct threads *threads, const struct subject *subject, GHashTable *seen,
                          GError **error)
{
    g_autoptr(Threads) listed = threads_look(subject);
    for (guint i = 0; i < listed->all->len; i++) {
        struct thread thread = {g_array_index(listed->all, struct thread, i).id, .exact = true};
        if (!g_hash_table_add(seen, GINT_TO_POINTER(thread.id)))
            continue;
        struct proc_stat stat;
        const struct thread *seen_as = &g_array_index(listed->all, struct thread, i);
        if (seen_as->exact) {
            g_array_append_vals(threads->all, seen_as, 1);
            g_array_append_vals(threads->registers, subject->layout.exit_registers,
                                LEDGER_EXIT_REGISTERS);
        } else if (ptrace(PTRACE_SEIZE, thread.id, NULL, NULL) == 0) {
            ptrace(PTRACE_INTERRUPT, thread.id, NULL, NULL);
            g_array_append_val(threads->all, thread);
        } else if (errno != ESRCH && proc_stat(thread.id, &stat) && !stat.exiting) {
            return explain_refusal(subject, error);
        }
    }
    return true;
}

static void *try_ptrace_in_child(void *unused G_GNUC_UNUSED)
{
    if (prctl(PR_GET_SECCOMP) == 0)
        return GINT_TO_POINTER(true);
    pid_t child = _Fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); // No core file.
        ptrace(PTRACE_SEIZE, 0, NULL, NULL);
        _exit(0);
    }
    int status = 0;
    return GINT_TO_POINTER(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
}

// A seccomp filter may answer ptrace by killing the caller.
static bool survives_ptrace(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, try_ptrace_in_child, NULL) != NULL;
}

struct threads *threads_pause(const struct subject *subject, GError **error)
{
    if (!survives_ptrace()) {
        explain_refusal(subject, error);
        return NULL;
    }
    if (subject->pid != subject->proc_pid) {
        fail_with(error, "its /proc belongs to another pid namespace; scan without --pause");
        return NULL;
    }
    g_autoptr(Threads) threads = threads_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t deadline_us = g_get_monotonic_time() +
                          (subject->mode == SCAN_EXIT ? EXIT_STOP_PATIENCE_US : STOP_PATIENCE_US);
    bool going_well = true;
    for (guint known = 0, done = 0; going_well;) {
        going_well = seize_threads(threads, subject, seen, error);
        if (going_well && g_hash_table_size(seen) == known)
            return g_steal_pointer(&threads);
        known = g_hash_table_size(seen);
        for (; done < threads->all->len; done++) {
            struct thread *thread = &g_array_index(threads->all, struct thread, done);
            if (!thread->asleep && !await_stop(threads, subject, thread, deadline_us) && going_well)
                going_well =
                    fail_with(error, "thread %d did not stop; scan without --pause", thread->id);
        }
    }
    threads_resume(threads);
    return NULL;
}

void threads_resume(const struct threads *threads)
{
    for (guint i = 0; i < threads->all->len; i++) {
        const struct thread *thread = &g_array_index(threads->all, struct thread, i);
        if (thread->stopped)
            ptrace(PTRACE_DETACH, thread->id, NULL, (long)thread->held_signal);
    }
}
