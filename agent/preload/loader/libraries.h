// Hooks libraries other than libc in place. Only the thread that is loading objects calls these.
#pragma once

#include "preload/loader/image.h"

// If the object is a library that has hooks, points its own symbols at them, so that every later
// binding and dlsym reaches the hooks, and rebinds what the loader has already bound.
void libraries_hook(const struct image *image);

// At a detach, and at the next attach. The first restores only the libraries' own symbols.
void libraries_unhook(void);
void libraries_hook_again(void);

// Lets go of libraries that have been unloaded.
void libraries_forget_unloaded(void);
