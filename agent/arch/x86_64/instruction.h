// Decodes x86-64 for the planner.
#pragma once

#include "arch/patching.h"

#include <Zydis/Zydis.h>

enum { JUMP_BYTES = 5 };

struct instruction {
    ZydisDecodedInstruction decoded;
    const uint8_t *bytes;
    uint64_t end;
    enum arch_use use;
    uint64_t target;
};

bool instruction_decode(struct arch_code code, size_t at, struct instruction *instruction);

// Whether the next one does not follow it.
bool instruction_leaves(const struct instruction *instruction);
bool instruction_is_padding(const struct instruction *instruction);
