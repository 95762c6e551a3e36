// Starting other programs. The recorder learns of each, so that it can name one that never
// registers. An environment that does not preload the agent is passed on as the program made it.
#include "ledger/raw_syscall.h"
#include "preload/base/pages.h"
#include "preload/base/settings.h"
#include "preload/handles/descriptors.h"
#include "preload/handles/origins.h"
#include "preload/life/life.h"
#include "preload/life/registration.h"
#include "preload/thread/thread.h"

#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

typedef char *const *strings;

// Both are copied on the program's stack.
enum { MAX_AMENDED_VARIABLES = 512, MAX_FOLDER_BYTES = 512 };

// The kernel answers a bad pointer with EFAULT, so a hook must not follow one. A sandbox may
// forbid the probe.
static bool is_readable(const void *pointer)
{
    return process.confined || bounds_probe((uintptr_t)pointer);
}

static bool loads_agent(char *const environment[])
{
    const char *preload =
        is_readable(environment) ? settings_find(environment, "LD_PRELOAD") : NULL;
    return preload && strstr(preload, basename(image_of_agent()->l_name));
}

// A program that passes on LD_PRELOAD but not the recorder's address would start a second
// recording, which is right only if it names one. One that is confined must pass on that it is.
// Returns the room needed to set the address, or zero to leave the environment alone.
static size_t room_for_address(strings environment)
{
    if (!(process_is_monitored() || process.confined) || !loads_agent(environment) ||
        (!process.confined && (settings_find(environment, CONTROL_VARIABLE) ||
                               settings_find(environment, "TENURE_OUTPUT"))))
        return 0;
    size_t count = settings_count(environment);
    return count <= MAX_AMENDED_VARIABLES ? count + 2 : 0;
}

#define ADD_ADDRESS(environment)                                       \
    size_t room = room_for_address(environment);                       \
    char *amended[room + 1];                                           \
    if (room) {                                                        \
        settings_extend(amended, environment, registration_address()); \
        (environment) = amended;                                       \
    }

static void note_program(struct thread *thread, pid_t pid, const char *path,
                         char *const environment[], bool failed)
{
    // The recorder looks at the file, to say why it was not followed.
    char folder[MAX_FOLDER_BYTES];
    path = is_readable(path) ? path : NULL;
    bool is_relative = path && path[0] != '/' && strchr(path, '/');
    long length = is_relative ? raw_syscall(SYS_getcwd, folder, sizeof folder) : 0;
    size_t folder_bytes = length > 0 ? (size_t)length : 0;
    if (folder_bytes)
        folder[folder_bytes - 1] = '/';
    size_t path_bytes = path ? strnlen(path, JOURNAL_TEXT_BYTES - folder_bytes) : 0;
    struct ledger_exec *exec =
        journal_begin(thread, RECORD_EXEC, sizeof *exec + folder_bytes + path_bytes + 1);
    if (!exec)
        return;
    exec->pid = pid;
    exec->failed = failed;
    exec->unloaded = !failed && !loads_agent(environment);
    if (path)
        memcpy(mempcpy(exec->path, folder, folder_bytes), path, path_bytes);
    journal_publish(&exec->record);
}

static void note_exec(const char *path, char *const environment[], bool failed)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    pid_t pid = (pid_t)raw_syscall(SYS_getpid);
    note_program(thread, pid, path, environment, failed);
    if (pid == process.pid)
        ledger->ending = failed ? ENDING_NONE : ENDING_EXEC;
    else if (!failed)
        ledger->children_started++;
    thread_leave(thread);
}

// No hook sees what vfork returns, so the child reports its own pid. It is still on the parent's
// stack, which shows where it was made.
static void note_borrower(const uintptr_t *frame)
{
    if (process_is_monitored() && process_is_borrowed())
        origins_note_child((struct call){frame, "vfork"}, (pid_t)raw_syscall(SYS_getpid));
}

#define EXECUTING(function, parameters, arguments, path) \
    HOOK(int, function, UNWRAP parameters)               \
    {                                                    \
        ADD_ADDRESS(envp)                                \
        note_borrower(FRAME);                            \
        note_exec(path, envp, false);                    \
        int result = REAL(function) arguments;           \
        note_exec(NULL, NULL, true);                     \
        return result;                                   \
    }

EXECUTING(execve, (const char *path, strings argv, strings envp), (path, argv, envp), path)
EXECUTING(execvpe, (const char *path, strings argv, strings envp), (path, argv, envp), path)
EXECUTING(fexecve, (int file, strings argv, strings envp), (file, argv, envp),
          argv ? argv[0] : NULL)
EXECUTING(execveat, (int folder, const char *path, strings argv, strings envp, int flags),
          (folder, path, argv, envp, flags), path)

// Another preloaded library may wrap only the form that the program chose.
#define EXECUTING_IN_ENVIRON(function, with_environment)         \
    HOOK(int, function, const char *path, strings argv)          \
    {                                                            \
        __typeof__(&hook_##function) exec = REAL(function);      \
        if (room_for_address(environ))                           \
            return hook_##with_environment(path, argv, environ); \
        note_borrower(FRAME);                                    \
        note_exec(path, environ, false);                         \
        int result = exec(path, argv);                           \
        note_exec(NULL, NULL, true);                             \
        return result;                                           \
    }

EXECUTING_IN_ENVIRON(execv, execve)
EXECUTING_IN_ENVIRON(execvp, execvpe)

// C cannot pass a variable list on, so these go by way of the forms that take arrays.
// Without `exec`, an environment follows the arguments.
static int exec_list(int (*exec)(const char *, strings), const char *path, const char *first,
                     va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    const char *arguments[count + 1];
    arguments[0] = first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, const char *);
    return exec ? exec(path, (strings)arguments)
                : hook_execve(path, (strings)arguments, va_arg(rest, strings));
}

#define EXECUTING_LIST(function, exec)                            \
    HOOK(int, function, const char *path, const char *first, ...) \
    {                                                             \
        va_list rest;                                             \
        va_start(rest, first);                                    \
        int result = exec_list(exec, path, first, rest);          \
        va_end(rest);                                             \
        return result;                                            \
    }

EXECUTING_LIST(execl, hook_execv)
EXECUTING_LIST(execle, NULL)
EXECUTING_LIST(execlp, hook_execvp)

static void note_spawn(pid_t child, const char *path, char *const environment[])
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    ledger->children_started++;
    if (child || !loads_agent(environment))
        note_program(thread, child, path, environment, false);
    thread_leave(thread);
}

#define SPAWNING(id, function, at, version)                                                    \
    VERSIONED_HOOK(int, id, function, at, version, pid_t *pid, const char *path,               \
                   const void *actions, const void *how, strings argv, strings envp)           \
    {                                                                                          \
        ADD_ADDRESS(envp)                                                                      \
        pid_t child = 0;                                                                       \
        pid = pid ? pid : &child;                                                              \
        int error = REAL(id)(pid, path, actions, how, argv, envp);                             \
        if (error == 0)                                                                        \
            note_spawn(origins_note_child((struct call){FRAME, #function}, *pid), path, envp); \
        return error;                                                                          \
    }

SPAWNING(posix_spawn, posix_spawn, "@@", ARCH_SPAWN_VERSION)
SPAWNING(posix_spawnp, posix_spawnp, "@@", ARCH_SPAWN_VERSION)
#ifdef ARCH_OLD_SPAWN_VERSION
// These have the shell run a script that has no #! line.
SPAWNING(old_posix_spawn, posix_spawn, "@", ARCH_OLD_SPAWN_VERSION)
SPAWNING(old_posix_spawnp, posix_spawnp, "@", ARCH_OLD_SPAWN_VERSION)
#endif

// It runs no atfork handlers.
HOOK(pid_t, _Fork, void)
{
    __typeof__(&hook__Fork) real = REAL(_Fork);
    life_before_fork();
    pid_t child = real();
    if (child == 0)
        life_after_fork_in_child();
    else
        life_after_fork_in_parent();
    return origins_note_child(THIS_CALL, child);
}

HOOK(int, system, const char *command)
{
    __typeof__(&hook_system) real = REAL(system);
    note_spawn(0, "/bin/sh", environ);
    return real(command);
}

HOOK(FILE *, popen, const char *command, const char *mode)
{
    FILE *stream = REAL(popen)(command, mode);
    if (stream)
        note_spawn(0, "/bin/sh", environ);
    descriptors_opened_file(THIS_CALL, descriptors_of_stream(stream), "pipe");
    return stream;
}
