// Plans the probes for the pairs of functions that --follow names.
#pragma once

#include "planner/draft.h"

// Sets the bit in plan.followed for each pair that the object has, and patches it or warns.
void pairs_plan(const struct draft *draft, const GPtrArray *pairs);

// Whether the object has a function, or a compiler's copy of one, that goes by this name.
bool pairs_is_defined(const struct object *object, const char *text);
