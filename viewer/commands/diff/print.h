#pragma once

#include "commands/diff/changes.h"

// Without `all`, only the largest changes of each type, and no heap that a handle owns.
void comparison_print_text(const struct comparison *comparison, bool all);
void comparison_print_json(const struct comparison *comparison);
