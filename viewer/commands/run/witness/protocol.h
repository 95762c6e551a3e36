// A signal sent to a process group reaches both the launcher and its command, and must not be
// passed on. One sent to the launcher alone must. They look alike, so a third member of the group,
// the witness, blocks every signal and says which of them it got too.
//
// It is a program of its own so that `pkill tenure` and `pidof tenure` leave it out. It starts with
// all signals blocked, has the command's pid for its argument, and a socket for its standard input.
// If that closes, the launcher was killed, and the witness kills the command.
#pragma once

// The launcher sends an int: a signal number, which is answered with the pid_t of that signal's
// sender, or this request, which has no answer.
enum {
    WITNESS_WAKE_ME = 0, // Continue the launcher once the command is no longer stopped.
    WITNESS_SAW_NOTHING = -1,
};
