// Asks the debug information whether a function has been inlined.
#pragma once

#include "planner/object.h"

// The name of a function that has a copy of it inside, or NULL. `*is_described` says whether the
// debug information covers the function at all.
const char *inlining_find_host(const struct object *object, const struct function *function,
                               bool *is_described);
