// Writes a plan's stubs and patches. No other thread may be running the object's code.
#pragma once

#include "ledger/plan.h"
#include "preload/loader/image.h"

// Maps PLAN_STUB_BYTES within reach of the object's code, or returns NULL.
void *code_reserve_stubs(const struct image *image);

// Makes all the patches and returns NULL, or makes none and returns why.
const char *code_patch(const struct image *image, const struct plan *plan, void *stubs);

// Has every patch lead to its hook, or past it. Threads may be running them. False if some could
// not be changed.
bool code_switch(bool on);
