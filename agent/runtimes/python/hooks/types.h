#pragma once

#include "preload/base/base.h"

enum { TYPES_NAME_BYTES = 128 };

// The object in a block, or NULL. It may hold anything, so every pointer is tried before it is
// followed.
const void *types_find_object(const void *block, size_t bytes);

void types_name(const void *object, char name[TYPES_NAME_BYTES]);
bool types_is_dict(const void *object);

// A dict's smallest table of keys passes to other dicts through a free list. So it is not sampled
// itself, but counted with the dict that has it.
bool types_is_recycled_keys(const void *block, size_t bytes);
bool types_has_recycled_keys(const void *dict);
