// The other files of the build directory or installed tree that this program is part of.
#pragma once

#include <glib.h>

// The absolute path of a part such as "lib/libtenure.so", for g_free. NULL if it is missing.
char *tree_find(const char *part, GError **error);

// Replaces this process with such a part. It returns only to fail, with the exit status for that.
int tree_execute(const char *part, char *const arguments[], GError **error);
