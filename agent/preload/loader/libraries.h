// Hooks libraries other than libc in place. Only the thread that is loading objects calls these.
#pragma once

#include "preload/loader/image.h"

// If the object is a library that has hooks, points its own symbols at them, so that every later
// binding and dlsym reaches the hooks, and rebinds what the loader has already bound.
void libraries_hook(const struct image *image);

// Lets go of libraries that have been unloaded.
void libraries_forget_unloaded(void);
