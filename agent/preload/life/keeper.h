// A PID 1 that starts a recorder gets a child, the keeper: see start_recorder.c. Only a wait with
// __WALL or __WCLONE can see it, and would wait for it for ever where it should fail with ECHILD.
#pragma once

// The options for a wait for any child that hide the keeper. Keeps errno.
int keeper_hide(int options);
