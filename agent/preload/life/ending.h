// The last moment of a process that exits.
#pragma once

#include "preload/base/base.h"

// What the C library has yet to do.
enum exit_stage {
    EXIT_ALL_DONE,
    EXIT_STREAMS_OPEN, // exit() has only to flush them.
    EXIT_UNDER_WAY,    // The program's own handlers, or a library's _exit, may have yet to run.
};

// Registers the handlers for exit and quick_exit, once. They run after all that are registered
// later, and after every destructor.
void ending_watch(void);

// Notes the status, and waits for the recorder if there is need. It may end the process itself.
void ending_note(int status, enum exit_stage stage);
