// Decides cheaply, and without reading symbols, whether an object is worth a planner.
#pragma once

#include "preload/loader/image.h"

// Whether it has enough code, and the imports, to hold one of the followed libraries.
bool candidate_may_hold_library(const struct image *program);

// Whether the file has a symbol table, or a debug file seems to be there. Unless `any` will do, a
// table does not count if it clearly names none of the followed libraries.
bool candidate_has_symbols(const struct image *image, int file, const char *path, bool any);

// Whether it exports any word of `follow`, or is named in it.
bool candidate_is_followed(const struct image *image, const char *name, const char *follow);
