#pragma once

#include "preload/base/base.h"

// The line of the instruction at a byte's offset in a code object. Zero if it has none.
uint32_t lines_find(const void *code, ptrdiff_t offset);
