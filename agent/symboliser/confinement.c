#include "symboliser/confinement.h"

#include "support/privileges.h"
#include "support/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { NOBODY = 65534 };

static void become_first_victim(void)
{
    g_auto(Descriptor) score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(score, "1000");
}

// Debug files may lie in folders that only root can enter.
static uint32_t right_to_read(uint32_t held)
{
    // Containers usually have just the wider one, which the filter keeps to reading.
    return held & CAP_TO_MASK(CAP_DAC_READ_SEARCH) ?: held & CAP_TO_MASK(CAP_DAC_OVERRIDE);
}

static void drop_privileges(const void *only_reads)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    uint32_t kept = *(const bool *)only_reads ? right_to_read(sets[0].permitted) : 0;
    if (kept && geteuid() == 0 && prctl(PR_SET_KEEPCAPS, 1) == 0 &&
        setresgid(NOBODY, NOBODY, NOBODY) == 0) {
        setgroups(0, NULL);
        G_GNUC_UNUSED int outcome = setresuid(NOBODY, NOBODY, NOBODY);
    }
    struct __user_cap_data_struct reduced[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = kept, .permitted = kept}};
    if (sets[0].permitted || sets[1].permitted)
        syscall(SYS_capset, &header, reduced);
}

void confinement_enter(bool only_reads)
{
    become_first_victim();
    closefrom(STDERR_FILENO + 1);
    privileges_change_if_allowed(drop_privileges, &only_reads);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL); // A change of user would clear it.
}

void confinement_filter_calls(void)
{
    static const int allowed[] = {
        SCMP_SYS(read),       SCMP_SYS(pread64),         SCMP_SYS(lseek),     SCMP_SYS(close),
        SCMP_SYS(fstat),      SCMP_SYS(newfstatat),      SCMP_SYS(statx),     SCMP_SYS(readlink),
        SCMP_SYS(readlinkat), SCMP_SYS(access),          SCMP_SYS(faccessat), SCMP_SYS(faccessat2),
        SCMP_SYS(getcwd),     SCMP_SYS(fcntl),           SCMP_SYS(mmap),      SCMP_SYS(mremap),
        SCMP_SYS(munmap),     SCMP_SYS(mprotect),        SCMP_SYS(madvise),   SCMP_SYS(brk),
        SCMP_SYS(futex),      SCMP_SYS(sysinfo),         SCMP_SYS(recvmsg),   SCMP_SYS(sendto),
        SCMP_SYS(exit_group), SCMP_SYS(restart_syscall),
    };
    seccomp_api_set(1); // Uses prctl, which inherited filters allow more often than seccomp.
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                     SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 1, SCMP_A0(SCMP_CMP_EQ, 0));
    seccomp_load(filter);
    seccomp_release(filter);
}

bool confinement_receive(void *question, size_t bytes, int *descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){question, bytes},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(STDIN_FILENO, &message, MSG_WAITALL) != (ssize_t)bytes)
        return false;
    if (CMSG_FIRSTHDR(&message))
        memcpy(descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof *descriptor);
    return !(message.msg_flags & MSG_CTRUNC);
}

void confinement_limit_growth(int64_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) != 0)
        return;
    g_autofree char *status = bytes == INT64_MAX ? NULL : proc_read("/proc/self/status");
    int64_t kilobytes = proc_number(status, "VmData:");
    limit.rlim_cur =
        MIN(kilobytes < 0 ? RLIM_INFINITY : (rlim_t)(kilobytes * 1024 + bytes), limit.rlim_max);
    setrlimit(RLIMIT_DATA, &limit);
}
