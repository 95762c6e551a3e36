// Everything in libc that opens a descriptor other than a socket, or deletes a file.
#include "preload/handles/descriptors.h"
#include "preload/handles/names.h"
#include "preload/handles/origins.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#define OPENING(function, parameters, arguments, label)                             \
    HOOK(int, function, UNWRAP parameters)                                          \
    {                                                                               \
        return descriptors_opened_file(THIS_CALL, REAL(function) arguments, label); \
    }

// The mode is read even when it was not passed, as libc would not use it then.
#define OPENING_WITH_MODE(function, parameters, arguments)                                         \
    HOOK(int, function, UNWRAP parameters, int flags, ...)                                         \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = va_arg(rest, mode_t);                                                        \
        void *attributes = va_arg(rest, void *);                                                   \
        va_end(rest);                                                                              \
        int descriptor = REAL(function)(UNWRAP arguments, flags, mode, attributes);                \
        return names_note_open(descriptors_opened_file(THIS_CALL, descriptor, path), path, flags); \
    }

OPENING_WITH_MODE(open, (const char *path), (path))
OPENING_WITH_MODE(open64, (const char *path), (path))
OPENING_WITH_MODE(__open, (const char *path), (path))
OPENING_WITH_MODE(__open64, (const char *path), (path))
OPENING_WITH_MODE(openat, (int folder, const char *path), (folder, path))
OPENING_WITH_MODE(openat64, (int folder, const char *path), (folder, path))
OPENING_WITH_MODE(mq_open, (const char *path), (path))

#define OPENING_WITHOUT_MODE(function, parameters, arguments)                                      \
    HOOK(int, function, UNWRAP parameters, int flags)                                              \
    {                                                                                              \
        int descriptor = REAL(function)(UNWRAP arguments, flags);                                  \
        return names_note_open(descriptors_opened_file(THIS_CALL, descriptor, path), path, flags); \
    }

OPENING_WITHOUT_MODE(__open_2, (const char *path), (path))
OPENING_WITHOUT_MODE(__open64_2, (const char *path), (path))
OPENING_WITHOUT_MODE(__openat_2, (int folder, const char *path), (folder, path))
OPENING_WITHOUT_MODE(__openat64_2, (int folder, const char *path), (folder, path))

OPENING(__mq_open_2, (const char *path, int flags), (path, flags), path)
OPENING(creat, (const char *path, mode_t mode), (path, mode), path)
OPENING(creat64, (const char *path, mode_t mode), (path, mode), path)
OPENING(memfd_create, (const char *name, unsigned flags), (name, flags), name)
OPENING(open_by_handle_at, (int mount, void *handle, int flags), (mount, handle, flags), NULL)

OPENING(mkstemp, (char *path), (path), path)
OPENING(mkstemp64, (char *path), (path), path)
OPENING(mkostemp, (char *path, int flags), (path, flags), path)
OPENING(mkostemp64, (char *path, int flags), (path, flags), path)
OPENING(mkstemps, (char *path, int suffix), (path, suffix), path)
OPENING(mkstemps64, (char *path, int suffix), (path, suffix), path)
OPENING(mkostemps, (char *path, int suffix, int flags), (path, suffix, flags), path)
OPENING(mkostemps64, (char *path, int suffix, int flags), (path, suffix, flags), path)

OPENING(epoll_create, (int size), (size), "epoll")
OPENING(epoll_create1, (int flags), (flags), "epoll")
OPENING(eventfd, (unsigned count, int flags), (count, flags), "eventfd")
OPENING(timerfd_create, (int clock, int flags), (clock, flags), "timerfd")
OPENING(inotify_init, (void), (), "inotify")
OPENING(inotify_init1, (int flags), (flags), "inotify")
OPENING(fanotify_init, (unsigned flags, unsigned events), (flags, events), "fanotify")
OPENING(pidfd_open, (pid_t pid, unsigned flags), (pid, flags), "pidfd")
OPENING(fsopen, (const char *type, unsigned flags), (type, flags), "fscontext")
OPENING(fsmount, (int context, unsigned flags, unsigned how), (context, flags, how), "mount")
OPENING(fspick, (int folder, const char *path, unsigned flags), (folder, path, flags), path)
OPENING(open_tree, (int folder, const char *path, unsigned flags), (folder, path, flags), path)
OPENING(posix_openpt, (int flags), (flags), "/dev/ptmx")
OPENING(getpt, (void), (), "/dev/ptmx")

HOOK(int, signalfd, int existing, const void *mask, int flags)
{
    int descriptor = REAL(signalfd)(existing, mask, flags);
    return existing == -1 ? descriptors_opened_file(THIS_CALL, descriptor, "signalfd") : descriptor;
}

#define PIPING(function, parameters, arguments)                    \
    HOOK(int, function, UNWRAP parameters)                         \
    {                                                              \
        int result = REAL(function) arguments;                     \
        for (int end = 0; result == 0 && end < 2; end++)           \
            descriptors_opened_file(THIS_CALL, ends[end], "pipe"); \
        return result;                                             \
    }

PIPING(pipe, (int ends[2]), (ends))
PIPING(__pipe, (int ends[2]), (ends))
PIPING(pipe2, (int ends[2], int flags), (ends, flags))

HOOK(int, openpty, int *master, int *slave, char *name, const void *modes, const void *size)
{
    int result = REAL(openpty)(master, slave, name, modes, size);
    if (result == 0) {
        descriptors_opened_file(THIS_CALL, *master, "/dev/ptmx");
        descriptors_opened_file(THIS_CALL, *slave, name);
    }
    return result;
}

HOOK(pid_t, forkpty, int *master, char *name, const void *modes, const void *size)
{
    pid_t child = REAL(forkpty)(master, name, modes, size);
    if (child > 0)
        descriptors_opened_file(THIS_CALL, *master, "/dev/ptmx");
    return origins_note_child(THIS_CALL, child);
}

// Streams open and close their descriptors inside libc, out of any hook's sight.
#define OPENING_STREAM(type, function, parameters, arguments, descriptor, label, mode) \
    HOOK(type *, function, UNWRAP parameters)                                          \
    {                                                                                  \
        struct acquisition acquisition = track_begin(THIS_CALL, KIND_FILE);            \
        type *stream = REAL(function) arguments;                                       \
        int number = stream ? descriptor(stream) : -1;                                 \
        descriptors_end_stream(acquisition, number, label);                            \
        names_note_stream(number, label, mode);                                        \
        return stream;                                                                 \
    }

#define OPENING_FILE(function)                                                                 \
    OPENING_STREAM(FILE, function, (const char *path, const char *mode), (path, mode), fileno, \
                   path, mode)

OPENING_FILE(fopen)
OPENING_FILE(fopen64)
OPENING_FILE(setmntent)
OPENING_STREAM(FILE, tmpfile, (void), (), fileno, "tmpfile", "")
OPENING_STREAM(FILE, tmpfile64, (void), (), fileno, "tmpfile", "")
OPENING_STREAM(DIR, opendir, (const char *path), (path), dirfd, path, "")

#define REOPENING(function)                                                        \
    HOOK(FILE *, function, const char *path, const char *mode, FILE *stream)       \
    {                                                                              \
        descriptors_closing(descriptors_of_stream(stream));                        \
        FILE *reopened = REAL(function)(path, mode, stream);                       \
        descriptors_opened_file(THIS_CALL, descriptors_of_stream(reopened), path); \
        names_note_stream(descriptors_of_stream(reopened), path, mode);            \
        return reopened;                                                           \
    }

REOPENING(freopen)
REOPENING(freopen64)

#define DELETING(function, parameters, arguments) \
    HOOK(int, function, UNWRAP parameters)        \
    {                                             \
        names_note_unlink(path);                  \
        return REAL(function) arguments;          \
    }

DELETING(unlink, (const char *path), (path))
DELETING(unlinkat, (int folder, const char *path, int flags), (folder, path, flags))
DELETING(remove, (const char *path), (path))
