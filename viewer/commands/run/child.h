// The launched command: forked first, so that its pid is known, and held until all is ready.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int gate; // A socket to it, until it execs.
};

// The child keeps the signal state and descriptors that the launcher was given. The launcher is
// left with every signal blocked, and with only stderr of those descriptors.
bool child_fork(struct child *child, char **command, GError **error);

// Lets it exec, with `recorder` as its CONTROL_VARIABLE. Returns zero, or the errno of exec.
int child_release(struct child *child, const char *recorder);

// Ends a child that was not released.
void child_abandon(struct child *child);

// Ends the launcher by the signal that ended the child, if one did. Returns the exit status.
int child_mirror_end(int wait_status);
