// Plans the patches for the allocators and other libraries that are linked into a program.
#pragma once

#include "planner/draft.h"

// False if it is plain, without reading the functions, that there is none.
bool linked_may_find(const struct object *object);

void linked_plan(const struct draft *draft);
