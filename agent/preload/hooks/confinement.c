// Calls by which a program takes from itself something that the agent needs too.
#include "preload/base/memory.h"
#include "preload/base/process.h"
#include "preload/loader/hook.h"

#include <sched.h>
#include <sys/resource.h>

static int limited(int result, int resource, const void *limit)
{
    if (result == 0 && limit && (resource == RLIMIT_AS || resource == RLIMIT_DATA) &&
        process_is_monitored() && !process_is_borrowed())
        memory_prepare_for_limits();
    return result;
}

#define LIMITING(function, parameters, arguments)                  \
    HOOK(int, function, UNWRAP parameters)                         \
    {                                                              \
        return limited(REAL(function) arguments, resource, limit); \
    }

LIMITING(setrlimit, (int resource, const void *limit), (resource, limit))
LIMITING(setrlimit64, (int resource, const void *limit), (resource, limit))
LIMITING(prlimit, (pid_t pid, int resource, const void *limit, void *old),
         (pid, resource, limit, old))
LIMITING(prlimit64, (pid_t pid, int resource, const void *limit, void *old),
         (pid, resource, limit, old))

WATCH(unshare)
{
    process.changed_network |= (argument[0] & CLONE_NEWNET) != 0;
}

WATCH(setns)
{
    process.changed_network |= (int)argument[1] == 0 || (argument[1] & CLONE_NEWNET);
}
