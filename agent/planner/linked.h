// Plans the patches for the allocators and other libraries that are linked into a program.
#pragma once

#include "planner/draft.h"

void linked_plan(const struct draft *draft);
