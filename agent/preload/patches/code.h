// Writes a plan's stubs and patches. No other thread may be running the object's code.
#pragma once

#include "ledger/plan.h"
#include "preload/loader/image.h"

// Maps PLAN_STUB_BYTES within reach of the object's code, or returns NULL.
void *code_reserve_stubs(const struct image *image);

// Makes all the patches and returns NULL, or makes none and returns why.
const char *code_patch(const struct image *image, const struct plan *plan, void *stubs);

// The word of that stub which holds `target`, or NULL.
const void *code_find_in_stub(const void *stubs, uint32_t index, const void *target);

// Changes where a stub leads. Threads may be running it.
void code_aim_stub(const void *word, void *target);
