// Turns a place in a code object into a frame. It needs no GIL: what it reads never changes, and
// the caller's own running frame keeps it alive.
#pragma once

#include "runtimes/python/hooks/interpreter.h"

enum { CODE_GENERATION_BITS = 12 };

// Raised when a code object is freed, since the next may get its address.
INTERNAL _Atomic uint32_t code_generations[1 << CODE_GENERATION_BITS];

void code_watch(void);
bool code_is_watched(const void *code_type);

ALWAYS_INLINE _Atomic uint32_t *code_generation(const void *code)
{
    return &code_generations[(uintptr_t)code / 16 % COUNT_OF(code_generations)];
}

// Never the same for two code objects. The high bits are the well mixed ones.
ALWAYS_INLINE uint64_t code_identity(const void *code)
{
    return hash_word((uintptr_t)code ^ (uint64_t)load_relaxed(code_generation(code)) << 40);
}

// `offset` is in bytes, and negative before the first instruction. Zero on failure.
uint32_t code_frame(const void *code, ptrdiff_t offset);
