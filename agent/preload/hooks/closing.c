// Everything in libc that copies or closes a descriptor.
#include "preload/handles/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#define COPYING(function, parameters, arguments)                                  \
    HOOK(int, function, UNWRAP parameters)                                        \
    {                                                                             \
        return descriptors_copied(THIS_CALL, REAL(function) arguments, original); \
    }

COPYING(dup, (int original), (original))
COPYING(dup2, (int original, int copy), (original, copy))
COPYING(__dup2, (int original, int copy), (original, copy))
COPYING(dup3, (int original, int copy, int flags), (original, copy, flags))

HOOK(int, pidfd_getfd, int pidfd, int theirs, unsigned flags)
{
    return descriptors_copied(THIS_CALL, REAL(pidfd_getfd)(pidfd, theirs, flags), -1);
}

#define CONTROLLING(function)                                                   \
    HOOK(int, function, int descriptor, int command, ...)                       \
    {                                                                           \
        va_list rest;                                                           \
        va_start(rest, command);                                                \
        int result = REAL(function)(descriptor, command, va_arg(rest, void *)); \
        va_end(rest);                                                           \
        if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)                   \
            descriptors_copied(THIS_CALL, result, descriptor);                  \
        return result;                                                          \
    }

CONTROLLING(fcntl)
CONTROLLING(fcntl64)
CONTROLLING(__fcntl)

// Linux releases the descriptor whatever else goes wrong.
#define CLOSING(function, parameter, argument, descriptor_of_argument) \
    HOOK(int, function, parameter)                                     \
    {                                                                  \
        int closed = descriptor_of_argument;                           \
        bool unknown = descriptors_closing(closed);                    \
        int result = REAL(function)(argument);                         \
        if (unknown && (result != -1 || errno != EBADF))               \
            descriptors_closed_unknown(closed);                        \
        return result;                                                 \
    }

CLOSING(close, int descriptor, descriptor, descriptor)
CLOSING(__close, int descriptor, descriptor, descriptor)
CLOSING(mq_close, int descriptor, descriptor, descriptor)
CLOSING(fclose, FILE *stream, stream, descriptors_of_stream(stream))
CLOSING(pclose, FILE *stream, stream, descriptors_of_stream(stream))
CLOSING(endmntent, FILE *stream, stream, descriptors_of_stream(stream))
CLOSING(closedir, DIR *stream, stream, stream ? dirfd(stream) : -1)

HOOK(int, close_range, unsigned first, unsigned last, int flags)
{
    descriptors_closing_range(first, last, flags);
    return REAL(close_range)(first, last, flags);
}

HOOK(void, closefrom, int first)
{
    descriptors_closing_range(first < 0 ? 0 : (unsigned)first, ~0U, 0);
    REAL(closefrom)(first);
}
