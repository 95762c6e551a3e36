// An object loaded with RTLD_DEEPBIND prefers libc's functions to the agent's, so a block that it
// freed would look leaked. Only the thread that is loading objects calls these.
#pragma once

#include "preload/loader/image.h"

// Points libc's own symbols for its allocator at the hooks. That also covers an object that gives
// no notice of its arrival, and dlsym on a handle of libc. Call it once, at start-up.
void deep_binding_redirect_allocator(void);

// Decides which hooks can take over an import. The first survey does so too.
void deep_binding_start(bool attaching);

// Call it for each object of a dlopen before deep_binding_undo for any.
void deep_binding_survey(const struct image *image);

// Sends the object's calls through the hooks, wherever they still end in the same function.
void deep_binding_undo(const struct image *image);
