#pragma once

#include "preload/base/base.h"

enum { TYPES_NAME_BYTES = 128 };

// If the block holds an object, stores the name of its type. It may hold anything, so every pointer
// is tried before it is followed.
void types_name(const void *block, size_t bytes, char name[TYPES_NAME_BYTES]);

// The interpreter keeps some kinds of dead object on free lists, and revives them without a call.
enum occupancy { OCCUPANCY_FIXED, OCCUPANCY_TAKEN, OCCUPANCY_VACANT };
enum occupancy types_occupancy(const void *block, size_t bytes);
