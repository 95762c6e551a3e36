// What is known of each library that can be followed inside a program. Which of its functions have
// hooks, the agent says.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Lists end with NULL. Their patterns may have * in them.
struct known_library {
    const char *title;
    const char *hooks;        // The signature of its hooks in the agent.
    const char *unseen;       // What is lost if it is not followed.
    uint32_t outcome;         // Its flag among PLAN_COUNTED, or zero.
    const char *const *names; // Patterns for its functions.
    // Patterns for the functions to which its entry points leave the hard cases. Code that has
    // an entry point inlined calls them too, and so gives that away.
    const char *const *slow_paths;
    // Patterns for functions of which one is there, even if the linker has dropped all unused ones.
    const char *const *marks;
    const char *const *helpers; // What its hooks call.
    // A hooked function and then the helper without which its hook would miscount, or NULL.
    const char *const *dependence;
    const char *idle_beside; // A function that marks a copy which is not used unless asked for.
    bool is_jemalloc;        // Its names may have any prefix, and it can report its own calls.
};

// Ends with a row whose `title` is NULL.
extern const struct known_library known_libraries[];
