// A function's first instructions, and how many of them may run before a patch's jump.
#pragma once

#include "arch/x86_64/instruction.h"

struct start {
    struct arch_code code;
    size_t count;
    struct instruction instructions[ARCH_MAX_PATCH_BYTES];
    size_t offsets[ARCH_MAX_PATCH_BYTES + 1];
    size_t reachable; // The rest follow a return or a jump.
    size_t undoable;  // Once the stack is as it was, they may as well not have run.
    size_t fixed;     // An endbr64 has to stay.
};

// `code` must be set. The first `arguments` are to be left as they are.
void start_read(struct start *start, unsigned arguments);
