#include "recorder/probes/ending.h"

#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

struct outcome outcome_of_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return (struct outcome){PROCESS_EXITED, WEXITSTATUS(wait_status), -1, 0};
    int signal = WTERMSIG(wait_status);
    return (struct outcome){PROCESS_DIED, -1, signal, signal == SIGKILL ? -1 : 0};
}

struct outcome outcome_execed(void)
{
    return (struct outcome){PROCESS_EXECED, -1, -1, 0};
}

// Since Linux 6.15, a pidfd keeps the status of a process that has been reaped.
static int status_from_pidfd(int pidfd)
{
    enum { INFO_EXIT = 1 << 3 };
    struct pidfd_info_v0 {
        uint64_t mask;
        uint64_t cgroup;
        uint32_t ids[11];
        int32_t exit_status;
    } info = {.mask = INFO_EXIT};
    bool known = ioctl(pidfd, _IOWR(0xff, 11, struct pidfd_info_v0), &info) == 0;
    return known && (info.mask & INFO_EXIT) ? info.exit_status : -1;
}

// -1 if only the parent knows.
static int wait_status_of(const struct process *process)
{
    struct proc_stat stat;
    if (proc_stat(process->proc_pid, &stat) && stat.start_time == process->start_time &&
        stat.state == 'Z' && (stat.exit_status != 0 || process->probes->is_outside))
        return stat.exit_status;
    return status_from_pidfd(process->pidfd);
}

static struct outcome outcome_of_dead(struct process *process)
{
    struct ledger_status ledger = reader_status(process->reader);
    if (ledger.ending == ENDING_EXEC)
        return outcome_execed();
    int status = wait_status_of(process);
    struct outcome outcome = {PROCESS_DIED, -1, -1, -1};
    if (status >= 0)
        outcome = outcome_of_status(status);
    else if (ledger.ending == ENDING_EXIT)
        outcome = outcome_of_status(W_EXITCODE(ledger.exit_code, 0));
    if (outcome.oom_killed < 0)
        outcome.oom_killed = usage_saw_oom_kill(&process->probes->usage);
    // Without an agent, an exit leaves no more sign than a crash does.
    if (status < 0 && process->probes->is_outside && outcome.oom_killed <= 0)
        outcome.state = PROCESS_EXITED;
    return outcome;
}

static bool is_dead(const struct process *process)
{
    if (process->pidfd < 0)
        return !proc_alive(process->proc_pid, process->start_time);
    return poll(&(struct pollfd){process->pidfd, POLLIN}, 1, 0) > 0;
}

// A live address space refuses to be read at zero, and one that is gone reads as empty. Its page
// map does likewise for a single byte.
static bool memory_is_gone(const struct process *process)
{
    char byte = 0;
    int file = process->memory >= 0 ? process->memory : process->pagemap;
    return file >= 0 && pread(file, &byte, 1, 0) == 0;
}

static bool is_exiting(const struct process *process)
{
    struct proc_stat stat;
    return !proc_stat(process->proc_task, &stat) || stat.exiting ||
           (process->proc_task == process->proc_pid && stat.start_time != process->start_time);
}

struct outcome ending_find(struct process *process)
{
    holdings_fetch(process);
    if (is_dead(process))
        return outcome_of_dead(process);
    if (memory_is_gone(process) && !is_exiting(process))
        return outcome_execed();
    return process->outcome;
}

bool ending_is_far(const struct process *process)
{
    return !is_exiting(process) && !memory_is_gone(process) &&
           reader_status(process->reader).ending != ENDING_EXEC;
}
