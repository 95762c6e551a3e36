#include "commands/attach/obstacles.h"

#include "arch/arch.h"
#include "support/error.h"
#include "support/executable.h"
#include "support/proc.h"

#include <string.h>

static bool shares_namespace(pid_t pid, const char *kind)
{
    g_autofree char *our_link = g_strdup_printf("/proc/self/ns/%s", kind);
    g_autofree char *their_link = g_strdup_printf("/proc/%d/ns/%s", pid, kind);
    g_autofree char *ours = g_file_read_link(our_link, NULL);
    g_autofree char *theirs = g_file_read_link(their_link, NULL);
    return g_strcmp0(ours, theirs) == 0;
}

bool attach_stays_outside(pid_t pid)
{
    g_autofree char *maps = proc_read("/proc/%d/maps", pid);
    struct executable file = executable_of(pid);
    // The loader itself is static, and can be run.
    return maps && !strstr(maps, "/memfd:tenure-ledger") &&
           (file.is_go || file.is_32_bit || (file.is_static && !strstr(maps, "/ld-linux")));
}

static bool check_status(pid_t pid, bool despite_seccomp, GError **error)
{
    g_autofree char *status = proc_read("/proc/%d/status", pid);
    g_autofree char *own_status = proc_read("/proc/self/status");
    if (!status || strstr(status, "\nState:\tZ"))
        return fail_with(error, "there is no such process, or its first thread has ended");
    if (proc_number(status, "Tgid:") != pid)
        return fail_with(error, "it is a thread; give its process, %d",
                         (int)proc_number(status, "Tgid:"));
    if (attach_stays_outside(pid))
        return true;
    if (proc_number(status, "TracerPid:") > 0)
        return fail_with(error, "process %d is debugging it; end that first",
                         (int)proc_number(status, "TracerPid:"));
    if (strstr(status, "\nState:\tT"))
        return fail_with(error, "it is stopped; send it SIGCONT first");
    // A container's filter covers this command too, which makes the same calls as the agent.
    if (!despite_seccomp && proc_number(status, "Seccomp:") > 0 &&
        (proc_number(status, "Seccomp:") != proc_number(own_status, "Seccomp:") ||
         proc_number(status, "Seccomp_filters:") != proc_number(own_status, "Seccomp_filters:")))
        return fail_with(error, "its seccomp filter might kill it for the agent's system calls; "
                                "use --despite-seccomp if you know that it will not");
    return true;
}

static bool check_objects(pid_t pid, const char *library, GError **error)
{
    g_autofree char *maps = proc_read("/proc/%d/maps", pid);
    if (!maps)
        return fail_with(error, "it belongs to another user or is protected; run as root");
    // gdb would take addresses from the new file.
    if (strstr(maps, "/libc.so.6 (deleted)") || strstr(maps, "/" ARCH_LOADER " (deleted)"))
        return fail_with(error, "its C library has been replaced since it started; restart it");
    if (!strstr(maps, "/libc.so.6") || !strstr(maps, "/" ARCH_LOADER))
        return fail_with(error, "it is not dynamically linked against the 64-bit GNU C library");
    if (g_str_has_suffix(library, " (deleted)"))
        return fail_with(error, "tenure has been replaced since it loaded the agent; restart it");
    g_autofree char *seen_by_it = g_strdup_printf("/proc/%d/root%s", pid, library);
    if (access(seen_by_it, R_OK) != 0)
        return fail_with(error, "it cannot see %s; install tenure in its file system", library);
    return true;
}

bool attach_is_possible(pid_t pid, const char *library, bool despite_seccomp, GError **error)
{
    if (!check_status(pid, despite_seccomp, error) ||
        (!attach_stays_outside(pid) && !check_objects(pid, library, error)))
        return false;
    return (shares_namespace(pid, "net") && shares_namespace(pid, "pid")) ||
           fail_with(error,
                     "it has namespaces of its own; run tenure inside its container, or "
                     "under 'nsenter -a -t %d'",
                     pid);
}
