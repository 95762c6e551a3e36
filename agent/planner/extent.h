// Tells a library's functions from those of the program that it is linked into.
#pragma once

#include "planner/object.h"

struct extent {
    const struct object *object;
    const char *const *names; // Patterns for the library's functions.
    bool *members;            // By a function's index.
};

struct extent extent_new(const struct object *object, const char *const *names);

static inline bool extent_has(const struct extent *extent, const struct function *function)
{
    return extent->members[function->index];
}

// Adds a function, and whatever that shows to be the library's: the local functions and those with
// the library's names that it uses, or that it encloses together with another member.
void extent_grow(const struct extent *extent, struct function *function);
