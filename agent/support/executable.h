// What a program's file says about whether the agent can be loaded into it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// All false for what is not an ELF file.
struct executable {
    bool is_static;
    bool is_32_bit;
    bool is_go; // It goes to the kernel without the C library, even if it has one.
};

// `descriptor` may be -1.
struct executable executable_examine(int descriptor);

// That of a running process, as /proc lists it.
struct executable executable_of(pid_t pid);
