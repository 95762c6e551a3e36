// The other files of the build directory or installed tree that this program is part of.
#pragma once

#include <glib.h>

// The absolute path of a part such as "lib/libtenure.so", for g_free. NULL if it is missing.
char *tree_find(const char *part, GError **error);
