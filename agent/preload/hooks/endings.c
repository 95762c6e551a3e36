// How a process and its children end. exit() and quick_exit() need no hook: see ending_watch.
#include "preload/life/ending.h"
#include "preload/life/keeper.h"
#include "preload/loader/hook.h"
#include "preload/thread/thread.h"

#include <sys/wait.h>

// Another library may wrap the call, as ThreadSanitizer does to report and to change the status.
static enum exit_stage stage_before(const void *real)
{
    struct image libc;
    bool is_last = image_open(image_of_libc(), &libc) && image_contains(&libc, (uintptr_t)real);
    return is_last ? EXIT_ALL_DONE : EXIT_UNDER_WAY;
}

#define EXITING(function)                                  \
    HOOK(void, function, int status)                       \
    {                                                      \
        ending_note(status, stage_before(REAL(function))); \
        REAL(function)(status);                            \
    }

EXITING(_exit)
EXITING(_Exit)

// The agent's handlers may end the process, so none of these may be older.
#define REGISTERING(function)                          \
    HOOK(int, function, void *handler, void *argument) \
    {                                                  \
        ending_watch();                                \
        return REAL(function)(handler, argument);      \
    }

REGISTERING(on_exit)
REGISTERING(__cxa_at_quick_exit)

static int options_for(pid_t pid, int options)
{
    return pid == -1 ? keeper_hide(options) : options;
}

static void note_child(pid_t child, int status)
{
    bool ended = child > 0 && (WIFEXITED(status) || WIFSIGNALED(status));
    struct thread *thread = ended ? thread_enter() : NULL;
    if (!thread)
        return;
    struct ledger_child_ended *record = journal_begin(thread, RECORD_CHILD_ENDED, sizeof *record);
    if (record) {
        record->pid = child;
        record->status = status;
        journal_publish(&record->record);
    }
    thread_leave(thread);
}

#define WAITING(function, parameters, arguments)    \
    HOOK(pid_t, function, UNWRAP parameters)        \
    {                                               \
        int unwanted = 0;                           \
        status = status ? status : &unwanted;       \
        pid_t child = REAL(function) arguments;     \
        note_child(child, child > 0 ? *status : 0); \
        return child;                               \
    }

WAITING(wait, (int *status), (status))
WAITING(waitpid, (pid_t pid, int *status, int options), (pid, status, options_for(pid, options)))
WAITING(wait3, (int *status, int options, void *usage), (status, keeper_hide(options), usage))
WAITING(wait4, (pid_t pid, int *status, int options, void *usage),
        (pid, status, options_for(pid, options), usage))

HOOK(int, waitid, idtype_t type, id_t id, siginfo_t *info, int options)
{
    int result = REAL(waitid)(type, id, info, type == P_ALL ? keeper_hide(options) : options);
    if (result == 0 && info && info->si_code == CLD_EXITED)
        note_child(info->si_pid, W_EXITCODE(info->si_status, 0));
    else if (result == 0 && info && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        note_child(info->si_pid, W_EXITCODE(0, info->si_status));
    return result;
}
