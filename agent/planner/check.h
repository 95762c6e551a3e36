// Finds out, before a program is run, whether the pairs that --follow names can be followed.
#pragma once

#include "support/error.h"

// Looks in the program and in the libraries that it is linked against. A pair that names another
// file may yet be loaded, and passes.
bool check_pairs(const char *program, const GPtrArray *pairs, GError **error);
