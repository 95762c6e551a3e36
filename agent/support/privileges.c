#include "support/privileges.h"

#include "support/proc.h"

#include <fcntl.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void renounce_cpu_priority(void)
{
    int policy = sched_getscheduler(0);
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    if (getpriority(PRIO_PROCESS, 0) < 0)
        setpriority(PRIO_PROCESS, 0, 0);
}

static void renounce_io_priority(void)
{
    long priority = syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0);
    long class = IOPRIO_PRIO_CLASS(priority);
    if (class == IOPRIO_CLASS_RT ||
        (class == IOPRIO_CLASS_BE && IOPRIO_PRIO_DATA(priority) < IOPRIO_NORM))
        syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, 0);
}

static void renounce_oom_protection(void)
{
    static const char path[] = "/proc/self/oom_score_adj";
    g_autofree char *score = proc_read(path);
    g_auto(Descriptor) file = score && *score == '-' ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (file >= 0 && write(file, "0", 1) < 0)
        g_debug("cannot write %s", path);
}

// PID 1 has the CPUs that are not set aside for anything. The kernel applies the cpuset.
static void leave_cpus(void)
{
    cpu_set_t own;
    cpu_set_t common;
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof own, &own) != 0 ||
        sched_getaffinity(1, sizeof common, &common) != 0)
        return;
    if (CPU_EQUAL(&own, &common))
        memset(&common, 0xff, sizeof common); // PID 1 may be the pinned program itself.
    CPU_XOR(&others, &own, &common);
    CPU_AND(&others, &others, &common);
    // Nothing else would move it off an isolated CPU.
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof common, &common);
}

static void renounce_scheduling(G_GNUC_UNUSED const void *nothing)
{
    leave_cpus();
    renounce_cpu_priority();
    renounce_io_priority();
}

static bool child_survives(void (*change)(const void *), const void *argument)
{
    pid_t scout = fork();
    if (scout == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        change(argument);
        _exit(0);
    }
    int status = 0;
    return scout < 0 || waitpid(scout, &status, 0) < 0 || status == 0;
}

void privileges_change_if_allowed(void (*change)(const void *), const void *argument)
{
    if (prctl(PR_GET_SECCOMP) <= 0 || child_survives(change, argument))
        change(argument);
}

void privileges_renounce(void)
{
    privileges_change_if_allowed(renounce_scheduling, NULL);
    renounce_oom_protection();
}
