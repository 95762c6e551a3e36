// A signal sent to a process group reaches both the launcher and its command, and must not be
// passed on. One sent to the launcher alone must. They look alike, so a third member of the group,
// the witness, blocks every signal and says which of them it got too.
//
// It is a program of its own so that `pkill tenure` and `pidof tenure` leave it out. It starts with
// all signals blocked, has the command's pid for its argument, and a socket for its standard input.
// If that closes, the launcher was killed, and the witness kills the command.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

// The launcher sends an int: a signal number, which is answered with the pid_t of that signal's
// sender, or this request, which has no answer.
enum {
    WITNESS_WAKE_ME = 0, // Continue the launcher once the command is no longer stopped.
    WITNESS_SAW_NOTHING = -1,
};

// systemd and timeout send these to their child first, and to the rest of its group a moment later.
static inline bool signal_asks_to_end(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
}

// Takes a blocked signal if it is pending or comes in time, and returns its sender.
static inline pid_t signal_take(int number, long patience_ns)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    siginfo_t info;
    struct timespec patience = {.tv_nsec = patience_ns};
    return sigtimedwait(&wanted, &info, &patience) > 0 ? info.si_pid : WITNESS_SAW_NOTHING;
}
