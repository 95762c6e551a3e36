#include "recorder/scan/tracer.h"

#include "arch/stops.h"
#include "support/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PULSE_MS = 200, PATIENCE_S = 2, MAX_DEFERRED = 1 << 16 };

struct order {
    enum { ORDER_PULSE, ORDER_SEIZE, ORDER_LOOK } type;
    pid_t id;
};

struct tracer {
    pid_t pid;
    int line;
    GThread *pulse;
};

// These fail with EINTR after any stop: see signal(7). They have done nothing yet, so they can be
// made again, though a timeout starts afresh.
static bool was_interrupted(const struct arch_stop *stop)
{
    static const long calls[] = {ARCH_SYS_EPOLL_WAIT, SYS_epoll_pwait,   SYS_epoll_pwait2,
                                 SYS_semop,           SYS_semtimedop,    SYS_accept,
                                 SYS_rt_sigtimedwait, SYS_accept4,       SYS_recvfrom,
                                 SYS_recvmsg,         SYS_recvmmsg,      SYS_sendto,
                                 SYS_sendmsg,         SYS_sendmmsg,      SYS_read,
                                 SYS_readv,           SYS_write,         SYS_writev,
                                 SYS_io_getevents,    SYS_io_uring_enter};
    for (size_t i = 0; stop->result == -EINTR && i < G_N_ELEMENTS(calls); i++)
        if (stop->call == calls[i])
            return true;
    return false;
}

// Threads whose calls are made again only as the pause ends, when it is known that no signal came.
static struct arch_sleep deferred[ARCH_RESTART_YIELDS ? 1 : MAX_DEFERRED];
static size_t deferred_count;

static bool get_registers(pid_t id, struct user_regs_struct *registers)
{
    struct iovec general = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, id, NT_PRSTATUS, &general) == 0 &&
           general.iov_len == sizeof *registers;
}

static void note_sleep(pid_t id)
{
    char path[32];
    char text[256] = "";
    snprintf(path, sizeof path, "/proc/%d/syscall", id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (read(file, text, sizeof text - 1) > 0 && proc_parse_sleep(text, &deferred[deferred_count]))
        deferred[deferred_count++].id = id;
    close(file);
}

static void restart_call(pid_t id, const struct arch_sleep *before,
                         struct user_regs_struct *registers)
{
    arch_restart_call(before, registers);
    ptrace(PTRACE_SETREGSET, id, NT_PRSTATUS, &(struct iovec){registers, sizeof *registers});
}

static bool has_queued_signal(pid_t id, uint32_t flags)
{
    siginfo_t signal;
    return ptrace(PTRACE_PEEKSIGINFO, id, &(struct __ptrace_peeksiginfo_args){0, flags, 1},
                  &signal) != 0;
}

static void restart_deferred_calls(void)
{
    for (const struct arch_sleep *sleep = deferred; sleep < deferred + deferred_count; sleep++) {
        pid_t id = sleep->id;
        siginfo_t cause;
        struct user_regs_struct registers;
        if (ptrace(PTRACE_GETSIGINFO, id, NULL, &cause) != 0 ||
            cause.si_code >> 8 != PTRACE_EVENT_STOP || has_queued_signal(id, 0) ||
            has_queued_signal(id, PTRACE_PEEKSIGINFO_SHARED) || !get_registers(id, &registers))
            continue;
        struct arch_stop stop = arch_describe_stop(id, &registers);
        if (was_interrupted(&stop))
            restart_call(id, sleep, &registers);
    }
}

static void read_registers(pid_t id, struct traced_thread *thread)
{
    struct user_regs_struct registers;
    if (!get_registers(id, &registers))
        return;
    struct arch_stop stop = arch_describe_stop(id, &registers);
    if (ARCH_RESTART_YIELDS && was_interrupted(&stop))
        restart_call(id, NULL, &registers);
    memcpy(thread->words, &registers, sizeof registers);
    thread->word_count = sizeof registers / (sizeof(uint64_t));
    thread->stack_pointer = stop.stack_pointer;
    thread->counter = stop.call >= 0 ? stop.counter : 0;
    char *room = (char *)(thread->words + thread->word_count);
    struct iovec vectors = {room, stop.first_vector_byte + stop.vector_bytes};
    if (stop.vector_bytes && ptrace(PTRACE_GETREGSET, id, ARCH_VECTOR_NOTE, &vectors) == 0) {
        memset(room, 0, stop.first_vector_byte);
        thread->word_count += vectors.iov_len / sizeof(uint64_t);
    }
}

// With WNOWAIT, a signal at which the thread has stopped is still delivered when the tracer ends.
static void look(pid_t id, struct traced_thread *thread)
{
    siginfo_t news = {0};
    if (waitid(P_PID, id, &news, WEXITED | WSTOPPED | __WALL | WNOHANG | WNOWAIT) != 0)
        thread->state = TRACED_ENDED;
    else if (news.si_pid)
        thread->state = news.si_code == CLD_TRAPPED ? TRACED_STOPPED : TRACED_ENDED;
    if (thread->state == TRACED_STOPPED)
        read_registers(id, thread);
}

static int seize(pid_t id)
{
    if (ptrace(PTRACE_SEIZE, id, NULL, NULL) != 0)
        return errno;
    if (!ARCH_RESTART_YIELDS && deferred_count < G_N_ELEMENTS(deferred))
        note_sleep(id);
    ptrace(PTRACE_INTERRUPT, id, NULL, NULL);
    return 0;
}

// The child of a threaded process: it may take no lock.
static _Noreturn void serve(int line)
{
    prctl(PR_SET_DUMPABLE, 0); // No core file.
    timer_t deadline = NULL;
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timer_create(CLOCK_MONOTONIC, &death, &deadline) != 0)
        _exit(1);
    struct order order;
    while (timer_settime(deadline, 0, &(struct itimerspec){.it_value = {PATIENCE_S}}, NULL) == 0 &&
           TEMP_FAILURE_RETRY(recv(line, &order, sizeof order, 0)) == sizeof order) {
        if (order.type == ORDER_SEIZE) {
            send(line, &(int){seize(order.id)}, sizeof(int), MSG_NOSIGNAL);
        } else if (order.type == ORDER_LOOK) {
            struct traced_thread thread = {0};
            look(order.id, &thread);
            send(line, &thread, sizeof thread, MSG_NOSIGNAL);
        }
    }
    restart_deferred_calls();
    _exit(0);
}

static bool send_order(const struct tracer *tracer, struct order order)
{
    return TEMP_FAILURE_RETRY(send(tracer->line, &order, sizeof order, MSG_NOSIGNAL)) > 0;
}

static bool hangs_up_within(const struct tracer *tracer, int timeout_ms)
{
    return poll(&(struct pollfd){tracer->line}, 1, timeout_ms) > 0;
}

static void *keep_pulse(void *tracer)
{
    while (!hangs_up_within(tracer, PULSE_MS))
        send_order(tracer, (struct order){ORDER_PULSE});
    return NULL;
}

struct tracer *tracer_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    pid_t pid = _Fork();
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    struct tracer *tracer = g_memdup2(&(struct tracer){pid, ends[0]}, sizeof *tracer);
    tracer->pulse = pid > 0 ? g_thread_try_new("pulse", keep_pulse, tracer, NULL) : NULL;
    if (!tracer->pulse)
        g_clear_pointer(&tracer, tracer_end);
    return tracer;
}

static bool ask(struct tracer *tracer, struct order order, void *answer, size_t bytes)
{
    return send_order(tracer, order) &&
           TEMP_FAILURE_RETRY(recv(tracer->line, answer, bytes, 0)) == (ssize_t)bytes;
}

int tracer_seize(struct tracer *tracer, pid_t id)
{
    int error = 0;
    return ask(tracer, (struct order){ORDER_SEIZE, id}, &error, sizeof error) ? error : EPERM;
}

bool tracer_look(struct tracer *tracer, pid_t id, struct traced_thread *thread)
{
    return ask(tracer, (struct order){ORDER_LOOK, id}, thread, sizeof *thread);
}

bool tracer_is_alive(const struct tracer *tracer)
{
    return !hangs_up_within(tracer, 0);
}

void tracer_end(struct tracer *tracer)
{
    shutdown(tracer->line, SHUT_RDWR);
    if (tracer->pid > 0)
        TEMP_FAILURE_RETRY(waitpid(tracer->pid, NULL, 0));
    if (tracer->pulse)
        g_thread_join(tracer->pulse);
    close(tracer->line);
    g_free(tracer);
}
